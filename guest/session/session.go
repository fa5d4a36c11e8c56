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
	"agentbox/internal/environ"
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
	//go:embed hold.sh
	holdScript string

	starting sync.Mutex
)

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
	if running, err := listSessions(ctx, none); err != nil || slices.Contains(running, session.Name) {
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
	command, err := json.Marshal(link.Command{Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env})
	if err != nil {
		return none, err
	}
	if err := errors.Join(os.WriteFile(launchFile(session.Name), command, 0o600), os.WriteFile(tmuxConfigFile, tmuxConfig, 0o644)); err != nil {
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

func listSessions(ctx context.Context, _ link.None) ([]string, error) {
	lines, err := tmuxList(ctx, "list-sessions", "-F", "#{session_activity} #{session_name}")
	var names []string
	for _, line := range slices.Backward(slices.Sorted(lines)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		names = append(names, name)
	}
	return names, err
}

// closeEnded removes a session whose program has exited, and which only shows its last output.
func closeEnded(ctx context.Context, session string) (none link.None, err error) {
	mark, _ := tmux(ctx, "", "show-options", "-v", "-t", paneOf(session), endedMark) // There may be no such session or option.
	if mark != "" {
		_, err = tmux(ctx, "", "kill-session", "-t", "="+session)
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

// Launch runs in a new tmux pane, and replaces itself with the command that StartSession saved for it.
func Launch(session string) error {
	var command link.Command
	if err := errors.Join(files.ReadJSON(launchFile(session), &command), os.Remove(launchFile(session))); err != nil {
		return err
	}
	// The tmux server's environment may be out of date, so take only the terminal's variables from it.
	env := environ.List(command.Env)
	for _, name := range []string{"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORTERM", "CLAUDE_CODE_TMUX_TRUECOLOR", "TMUX", "TMUX_PANE"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env.Without(name), name+"="+value)
		}
	}
	if err := os.Chdir(command.Dir); err != nil {
		return err
	}
	return execProgram(append([]string{"bash", "-c", holdScript, session}, command.Args...), env)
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
