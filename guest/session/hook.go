package session

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"agentbox/guest/internal/proc"
	"agentbox/guest/internal/socket"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// The operations with which programs in the box report on the agent to the main process.
const (
	opHook link.Op[hookEvent, link.None] = "hook"
	opExit link.Op[exitEvent, link.None] = "exit"
)

type hookEvent struct {
	Agent string `json:"agent"`
	agent.Signal
}

type exitEvent struct {
	Session string `json:"session"`
	Code    int    `json:"code"`
	Screen  string `json:"screen"`
}

// InstallHooks writes each agent's system-wide hook file, which user and project settings cannot override. It keeps a
// file that came with the image.
func InstallHooks() (err error) {
	for _, a := range agent.All {
		present, readErr := os.ReadFile(a.Hooks.Path)
		replaceable := errors.Is(readErr, fs.ErrNotExist) || bytes.Contains(present, []byte(link.GuestName))
		if a.Hooks.Path != "" && replaceable && !bytes.Equal(present, a.Hooks.Content) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(a.Hooks.Path), 0o755), os.WriteFile(a.Hooks.Path, a.Hooks.Content, 0o644))
		}
	}
	return err
}

// ReportHook sends a hook's input to the main process. It prints nothing, since the agent would add that to its prompt.
func ReportHook(ctx context.Context, name string) error {
	signal, err := agent.ReadSignal(os.Stdin)
	if err != nil {
		return err
	}
	if signal.State != "" {
		signal.Turn = signal.Clipped()
	}
	signal.PID = proc.AncestorNamed(name)
	_, err = socket.Call(ctx, opHook, hookEvent{Agent: name, Signal: signal})
	return err
}

// ReportExit runs in the pane of a session whose program has exited. It sends the exit code and the screen to the main process.
func ReportExit(ctx context.Context, session, code string) (err error) {
	e := exitEvent{Session: session}
	if e.Code, err = strconv.Atoi(code); err != nil {
		return err
	}
	screen, err := tmux(ctx, "", "set-option", "-t", paneOf(session), endedMark, "yes", ";", "capture-pane", "-p", "-J", "-t", paneOf(session))
	if err != nil {
		return err
	}
	e.Screen = guestapi.Turn{Result: screen}.Clipped().Result
	_, err = socket.Call(ctx, opExit, e)
	return err
}
