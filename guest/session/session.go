// Package session runs the box's agent in tmux, types messages into it, and tracks the state of its turn.
package session

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"agentbox/guest/internal/files"
	"agentbox/guest/internal/job"
	"agentbox/guest/internal/proc"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const (
	tmuxSocket     = link.RunDir + "/tmux.sock"
	tmuxConfigFile = link.RunDir + "/tmux.conf"
	// endedMark is the tmux option that is set on a session whose program has exited.
	endedMark = "@ended"
)

var (
	//go:embed tmux.conf
	tmuxConfig []byte

	starting sync.Mutex
)

// fullTmuxConfig adds bindings with which typing ends copy mode, as it returns a terminal from its history to the prompt.
// The mouse wheel begins that mode, and an agent that ignores the keys after it would seem frozen.
func fullTmuxConfig() []byte {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/!@?,."
	config := slices.Clone(tmuxConfig)
	for _, key := range append(strings.Split(characters, ""), "Space", "Enter", "BSpace") {
		config = fmt.Appendf(config, "bind -T copy-mode '%s' send-keys -X cancel \\; send-keys '%[1]s'\n", key)
	}
	return config
}

func tmuxArgs(args ...string) []string {
	return append([]string{"tmux", "-u", "-S", tmuxSocket, "-f", tmuxConfigFile}, args...)
}

// tmux runs a tmux command, and returns its output.
func tmux(ctx context.Context, input string, args ...string) (string, error) {
	args = tmuxArgs(args...)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("tmux in the box: %s: %w", strings.TrimSpace(string(failed.Stderr)), err)
	} else if errors.Is(err, syscall.EAGAIN) {
		err = fmt.Errorf("the box has reached its limit of processes: %w\n`agentbox stop` ends them all, and keeps its files", err)
	} else if err != nil {
		err = fmt.Errorf("a box needs tmux: %w", err)
	}
	return strings.TrimSpace(string(out)), err
}

// tmuxList returns the lines of a listing. There are none if no tmux server is running.
func tmuxList(ctx context.Context, args ...string) (iter.Seq[string], error) {
	out, err := tmux(ctx, "", args...)
	if _, noServer := errors.AsType[*exec.ExitError](err); noServer {
		return strings.Lines(""), ctx.Err()
	}
	return strings.Lines(out), err
}

// paneOf returns the tmux target of the pane with a session's program, even if the user has added windows.
func paneOf(session string) string { return "=" + session + ":^.0" }

func launchFile(session string) string { return link.RunDir + "/launch-" + session + ".json" }

// StartSession serves guestapi.StartSession. It passes the command in a file, because tmux would parse it and limit its length.
func (t *Tracker) StartSession(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	var session guestapi.Session
	if err := json.NewDecoder(stream).Decode(&session); err != nil {
		return none, err
	}
	starting.Lock()
	defer starting.Unlock()
	running, ended, err := sessionsByState(ctx)
	if err != nil || slices.Contains(running, session.Name) {
		return none, err
	}
	hasMessage := session.Agent != nil && session.Agent.Message != ""
	if hasMessage && session.Agent.Message == t.current().Message {
		return none, nil
	}

	cmd := proc.Command(session.Command)
	if cmd.Err != nil {
		return none, fmt.Errorf("%s is not installed in the box", cmd.Args[0])
	}
	if slices.Contains(ended, session.Name) {
		if _, err := closeEnded(ctx, session.Name); err != nil {
			return none, err
		}
	}
	command, err := json.Marshal(link.Command{Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env})
	if err != nil {
		return none, err
	}
	if err := errors.Join(os.WriteFile(launchFile(session.Name), command, 0o600), os.WriteFile(tmuxConfigFile, fullTmuxConfig(), 0o644)); err != nil {
		return none, err
	}
	// Hold the lock, so that the agent's first hook waits until its start is recorded.
	t.mu.Lock()
	defer t.mu.Unlock()
	start := tmuxArgs("new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", session.Name, files.Guest, "launch", session.Name)
	out, err := proc.Command(link.Command{Args: start}).CombinedOutput()
	if err != nil {
		return none, fmt.Errorf("start tmux in the box: %s", cmp.Or(strings.TrimSpace(string(out)), err.Error()))
	}
	if pid, err := strconv.Atoi(strings.TrimSpace(string(out))); err == nil && session.Agent != nil {
		t.agentStarted(session.Name, pid, *session.Agent)
	}
	return none, nil
}

// closeEnded removes a session whose program has exited, and which only shows its last output. The server stays, even if
// that was its last session: one that is exiting would refuse the next.
func closeEnded(ctx context.Context, session string) (none link.None, err error) {
	mark, _ := tmux(ctx, "", "show-options", "-v", "-t", paneOf(session), endedMark) // There may be no such session or option.
	if mark != "" {
		_, err = tmux(ctx, "", "set-option", "-s", "exit-empty", "off", ";", "kill-session", "-t", "="+session)
	}
	return none, err
}

func endSessions(ctx context.Context, none link.None) (link.None, error) {
	if _, err := os.Stat(tmuxSocket); err == nil {
		_, _ = tmux(ctx, "", "kill-server") // It fails if the server has ended already.
	}
	for _, dir := range job.All() {
		_ = job.Stop(dir) // The job may have exited already.
	}
	return none, nil
}

// Attach replaces this process with a tmux client. It first tells tmux whether the terminal has true colour. If not,
// tmux picks the nearest colours.
func Attach(session string) error {
	overrides := ""
	if colour := os.Getenv("COLORTERM"); colour == "truecolor" || colour == "24bit" {
		overrides = "*:Tc"
	}
	return execProgram(tmuxArgs("set-option", "-s", "terminal-overrides[99]", overrides, ";", "attach-session", "-t", "="+session), os.Environ())
}

func execProgram(args, env []string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, args, env)
}
