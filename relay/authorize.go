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

// Action is something that a box wants to do with the user's credentials, other than reading the project's repositories.
type Action struct {
	// Kind is the kind of the question and of the entries in the audit log.
	Kind string
	// Title completes the sentence "Box NAME wants to".
	Title string
	// Safe marks a write to something that belongs to the box, such as its branch. The user's settings may approve those.
	Safe bool
	// Details are the lines of the question.
	Details []string
	// Describe, if set, supplies the lines instead. It is called only if the user is asked.
	Describe func(context.Context) ([]string, error)
}

// Authorize returns nil if the user's settings or the user approve the action, and logs the decision.
// If it has to ask the user, it says so on messages, which the box shows.
func (b *Box) Authorize(ctx context.Context, a Action, messages io.Writer) error {
	outcome, reason, err := b.decide(ctx, a, messages)
	if err != nil {
		outcome = "denied"
		reason = err.Error()
	}
	b.Audit(store.Actions, a.Kind, a.Title, outcome, reason)
	return err
}

func (b *Box) decide(ctx context.Context, a Action, messages io.Writer) (outcome, reason string, err error) {
	record, err := b.Store.Get(b.ID)
	if err != nil {
		return "", "", err
	}
	// The repository must not be able to approve anything, so its agentbox.yaml is not read.
	settings, err := schema.LoadSettings(b.Store.Path(), record.Project, nil)
	switch {
	case err != nil:
		slog.Warn("read the settings", "error", err)
		return "", "", errUnreadableSettings
	case settings.AutoApprove:
		return "allowed", "box.autoApproveHostActions is set", nil
	case a.Safe && settings.AutoApproveSafe:
		return "allowed", "it is the box's own", nil
	}

	if a.Describe != nil {
		if a.Details, err = a.Describe(ctx); err != nil {
			return "", "", err
		}
	}
	q := Question{Box: b.ID, Name: b.Name, Kind: a.Kind, Title: text.Line(a.Title), Details: []string{}}
	for _, line := range a.Details {
		q.Details = append(q.Details, text.Line(line))
	}
	timeout := time.Duration(settings.ApprovalTimeout) * time.Second
	return "approved", "by the user", b.relay.approvals.ask(ctx, q, timeout, func(q Question) {
		b.Audit(store.Actions, a.Kind, a.Title, "asked", "as "+q.ID)
		fmt.Fprintf(messages, "agentbox: this needs the user's approval. Waiting up to %s for `agentbox approve %s` on the host.\n", timeout, q.ID)
		b.Go(func(ctx context.Context) { notify(ctx, b.Env(), q) })
	})
}

var errUnreadableSettings = errors.New("the user's settings are not valid, which `agentbox config list` on the host explains")

const notifyTimeout = 5 * time.Second

// notify shows a desktop notification for a question. It fails silently on a machine without a desktop.
func notify(ctx context.Context, env []string, q Question) {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	title := "Box " + q.Name + " needs you"
	body := fmt.Sprintf("It wants to %.200s. See `agentbox approvals`.", q.Title)
	// Many notification servers read the body as markup.
	cmd := exec.CommandContext(ctx, "notify-send", "--app-name=agentbox", "--", title, markupQuoting.Replace(body))
	if runtime.GOOS == "darwin" {
		cmd = exec.CommandContext(ctx, "osascript",
			"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", title, body)
	}
	cmd.Env = env
	err := cmd.Run()
	slog.Debug("notify the desktop", "error", err)
}

var markupQuoting = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`)
