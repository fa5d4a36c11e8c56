package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
)

// action is something that a box wants done with the user's credentials, beyond reading the project's own.
type action struct {
	kind string
	// title completes "Box NAME wants to".
	title string
	// safe marks a write to what is the box's own, such as its branch.
	safe bool
	// describe gives the lines of the question. It is called only if the user is to be asked, and may be nil.
	describe func(context.Context) ([]string, error)
}

// authorize decides whether an action goes ahead, asks the user if need be, and records the decision.
// What the box's user should know meanwhile goes to messages.
func (c *connection) authorize(ctx context.Context, a action, messages io.Writer) error {
	outcome, reason, err := c.decide(ctx, a, messages)
	if err != nil {
		outcome = "denied"
		reason = err.Error()
	}
	c.record(store.Actions, a.kind, a.title, outcome, reason)
	return err
}

func (c *connection) decide(ctx context.Context, a action, messages io.Writer) (outcome, reason string, err error) {
	box, err := c.Store.Get(c.id)
	if err != nil {
		return "", "", err
	}
	// The repository has no say, so its file is not read.
	settings, err := schema.LoadSettings(c.Store.Path(), box.Project, nil)
	switch {
	case err != nil:
		slog.Warn("read the settings", "error", err)
		return "", "", errUnreadableSettings
	case settings.AutoApprove:
		return "allowed", "box.autoApproveHostActions is set", nil
	case a.safe && settings.AutoApproveSafe:
		return "allowed", "it is the box's own", nil
	}

	q := Question{Box: c.id, Name: c.name, Kind: a.kind, Title: text.Line(a.title), Details: []string{}}
	if a.describe != nil {
		lines, err := a.describe(ctx)
		if err != nil {
			return "", "", err
		}
		for _, line := range lines {
			q.Details = append(q.Details, text.Line(line))
		}
	}
	patience := time.Duration(settings.ApprovalTimeout) * time.Second
	return "approved", "by the user", c.approvals.ask(ctx, q, patience, func(q Question) {
		c.record(store.Actions, a.kind, a.title, "asked", "as "+q.ID)
		fmt.Fprintf(messages, "agentbox: this needs the user's approval. Waiting up to %s for `agentbox approve %s` on the host.\n", patience, q.ID)
		c.background(func(ctx context.Context) { notify(ctx, c.callers.env(c.id), q) })
	})
}

var errUnreadableSettings = errors.New("the user's settings are not valid, which `agentbox config list` on the host explains")

const notifyTimeout = 5 * time.Second

// notify calls the user on their desktop, where they have one.
func notify(ctx context.Context, env []string, q Question) {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	title := "Box " + q.Name + " needs you"
	body := fmt.Sprintf("It wants to %.200s. See `agentbox approvals`.", q.Title)
	// Many notification servers read the body as markup.
	cmd := exec.CommandContext(ctx, "notify-send", "--app-name=agentbox", "--", title, markupQuoting.Replace(body))
	if runtime.GOOS == "darwin" {
		cmd = exec.CommandContext(ctx, "osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", title, body)
	}
	cmd.Env = env
	slog.Debug("notify the desktop", "error", cmd.Run())
}

var markupQuoting = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`)
