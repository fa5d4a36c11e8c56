package session

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentbox/guest/internal/cgroup"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/wait"
)

const (
	// openTimeout is how long a built-in agent may take to open or to fail. A custom agent may never show that it has
	// opened, and so gets customOpenTimeout.
	openTimeout       = 5 * time.Second
	customOpenTimeout = time.Second
	openInterval      = 100 * time.Millisecond
	// openPolls is how often in a row an agent must look open. One that prints an error does so for a moment too.
	openPolls = 3
)

func (t *Tracker) health(ctx context.Context, _ link.None) (health guestapi.Health, err error) {
	if health.Running, health.Ended, err = sessionsByState(ctx); err != nil {
		return health, err
	}
	group := cgroup.Own()
	health.Limits = group.Limits()
	if kills, own := group.MemoryKills(); own {
		health.MemoryKills = kills
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Headless.running() {
		health.Running = append(health.Running, t.Headless.Agent)
	}
	health.Exit = t.Exit
	return health, nil
}

// awaitOpen serves guestapi.AwaitOpen.
func (t *Tracker) awaitOpen(ctx context.Context, session string) (guestapi.Health, error) {
	timeout := customOpenTimeout
	if hasHooks(session) {
		timeout = openTimeout
	}
	deadline := time.Now().Add(timeout)
	for polls := 0; polls < openPolls && time.Now().Before(deadline) && !t.exitedOrBegun(); {
		if err := wait.Sleep(ctx, openInterval); err != nil {
			return guestapi.Health{}, err
		}
		polls++
		if !looksOpen(ctx, session) {
			polls = 0
		}
	}
	return t.health(ctx, link.None{})
}

// exitedOrBegun reports whether the agent has exited, or has begun a turn.
func (t *Tracker) exitedOrBegun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Exit != nil || t.Conversation != ""
}

// looksOpen reports whether a session's program has drawn something, and reads single keys.
func looksOpen(ctx context.Context, session string) bool {
	pane := paneOf(session)
	out, err := tmux(ctx, "", "display-message", "-p", "-t", pane, "#{pane_tty}", ";", "capture-pane", "-p", "-t", pane)
	device, _, hasDrawn := strings.Cut(out, "\n")
	if err != nil || !hasDrawn {
		return false
	}
	file, err := os.OpenFile(device, os.O_RDONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	modes, err := unix.IoctlGetTermios(int(file.Fd()), getTermios)
	return err == nil && modes.Lflag&unix.ICANON == 0
}

// sessionsByState returns the sessions whose programs run, and those whose programs have exited, the most recently used first.
func sessionsByState(ctx context.Context) (running, ended []string, err error) {
	lines, err := tmuxList(ctx, "list-sessions", "-F", "#{session_activity} #{?"+endedMark+",ended,running} #{session_name}")
	for _, line := range slices.Backward(slices.Sorted(lines)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if state, name, _ := strings.Cut(rest, " "); state == "ended" {
			ended = append(ended, name)
		} else {
			running = append(running, name)
		}
	}
	return running, ended, err
}

func listSessions(ctx context.Context, _ link.None) ([]string, error) {
	running, _, err := sessionsByState(ctx)
	return running, err
}
