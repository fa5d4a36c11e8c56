package session

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentbox/guest/internal/proc"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/wait"
)

const (
	// exitTimeout is how long an agent may take to exit, before its session is killed.
	exitTimeout      = 3 * time.Second
	exitPollInterval = 20 * time.Millisecond
)

// ServeWizard adds the operations on sessions that the set-up wizard needs to ops.
func ServeWizard(t *Tracker, ops link.Ops) {
	guestapi.SetStatusLine.Handle(ops, setStatusLine)
	guestapi.EndSession.Handle(ops, t.endSession)
	guestapi.OpenQuestion.Handle(ops, t.hasOpenQuestion)
}

func (t *Tracker) hasOpenQuestion(context.Context, link.None) (bool, error) {
	t.mu.Lock()
	last := t.turnRecord
	t.mu.Unlock()
	return agent.HasOpenQuestion(last.Agent, last.Signal), nil
}

func setStatusLine(ctx context.Context, line guestapi.StatusLine) (link.None, error) {
	target := paneOf(line.Session)
	if line.Text == "" {
		return link.None{}, tmuxIfRunning(ctx, line.Session, "set-option", "-t", target, "status", "off")
	}
	format := strings.NewReplacer("#", "##", "%", "%%").Replace(line.Text)
	return link.None{}, tmuxIfRunning(ctx, line.Session,
		"set-option", "-t", target, "status-format[0]", " "+format+" ", ";",
		"set-option", "-t", target, "status-style", "reverse", ";",
		"set-option", "-t", target, "status", "on")
}

// endSession lets an agent exit by itself first, so that it has written its files before another starts.
func (t *Tracker) endSession(ctx context.Context, session string) (link.None, error) {
	last := t.forget(session)
	alive := func() bool { return last.StartTime != "" && proc.StartTime(last.PID) == last.StartTime }
	if alive() && syscall.Kill(last.PID, syscall.SIGTERM) == nil {
		for deadline := time.Now().Add(exitTimeout); alive() && time.Now().Before(deadline); {
			if err := wait.Sleep(ctx, exitPollInterval); err != nil {
				return link.None{}, err
			}
		}
	}
	return link.None{}, tmuxIfRunning(ctx, session, "kill-session", "-t", "="+session)
}

// forget stops tracking a session's agent, so that its exit is no failure. It returns what was known of it.
func (t *Tracker) forget(session string) (last turnRecord) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Agent == session {
		last = t.turnRecord
		t.turnRecord = turnRecord{}
		t.Serial = last.Serial
		t.set(guestapi.Turn{})
	}
	return last
}

// tmuxIfRunning runs a tmux command on a session. It is no error that the session has ended.
func tmuxIfRunning(ctx context.Context, session string, args ...string) error {
	_, failure := tmux(ctx, "", args...)
	if failure == nil {
		return nil
	}
	running, err := listSessions(ctx, link.None{})
	if slices.Contains(running, session) {
		return failure
	}
	return err
}
