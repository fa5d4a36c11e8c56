package guest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// What programs in the box tell its main process about the agent.
const (
	opHook link.Op[hook, link.None] = "hook"
	opExit link.Op[exit, link.None] = "exit"
)

type hook struct {
	Agent string `json:"agent"`
	agent.Signal
}

type exit struct {
	Session string `json:"session"`
	Code    int    `json:"code"`
	Screen  string `json:"screen"`
}

// installHooks writes the agents' system-wide files, which no setting of a user or a project displaces. An image's own stay.
func installHooks() (err error) {
	for _, a := range agent.All {
		present, readErr := os.ReadFile(a.Hooks.Path)
		if a.Hooks.Path != "" && (errors.Is(readErr, fs.ErrNotExist) || bytes.Contains(present, []byte(link.GuestName))) && !bytes.Equal(present, a.Hooks.Content) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(a.Hooks.Path), 0o755), os.WriteFile(a.Hooks.Path, a.Hooks.Content, 0o644))
		}
	}
	return err
}

// reportHook passes on a hook's input. It prints nothing, since an agent would add that to its prompt.
func reportHook(ctx context.Context, name string) error {
	signal, err := agent.ReadSignal(os.Stdin)
	if err != nil {
		return err
	}
	if signal.State != "" {
		signal.Turn = signal.Clipped()
	}
	signal.PID = ancestorNamed(name)
	_, err = callMain(ctx, opHook, hook{Agent: name, Signal: signal})
	return err
}

// ancestorNamed is the nearest process above this one that runs the program, or else the highest.
func ancestorNamed(program string) (pid int) {
	for next := os.Getppid(); next > 1; {
		pid = next
		stat := readStat(pid)
		if stat == nil || strings.Contains(procFile(pid, "comm"), program) {
			return pid
		}
		next = stat.number(statParent)
	}
	return pid
}

// reportExit runs in the pane of a session whose program has ended.
func reportExit(ctx context.Context, session, code string) (err error) {
	e := exit{Session: session}
	if e.Code, err = strconv.Atoi(code); err != nil {
		return err
	}
	screen, err := tmux(ctx, "", "set-option", "-t", paneOf(session), endedMark, "yes", ";", "capture-pane", "-p", "-J", "-t", paneOf(session))
	if err != nil {
		return err
	}
	e.Screen = guestapi.Turn{Result: screen}.Clipped().Result
	_, err = callMain(ctx, opExit, e)
	return err
}
