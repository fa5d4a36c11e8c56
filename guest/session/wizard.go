package session

import (
	"context"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// ServeWizard adds the operations on sessions that the set-up wizard needs to ops.
func ServeWizard(ops link.Ops) {
	guestapi.SetStatusLine.Handle(ops, setStatusLine)
	guestapi.EndSession.Handle(ops, endSession)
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

func endSession(ctx context.Context, session string) (link.None, error) {
	return link.None{}, tmuxIfRunning(ctx, session, "kill-session", "-t", "="+session)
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
