package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

func newAttach(con *console) *cobra.Command {
	return onBox(con, &cobra.Command{
		Use:   "attach [box]",
		Short: "Return to a box's agent",
		Long: `Return to a box's agent, and resume it if it has ended. A box with no agent opens a shell
that stays. Ctrl+a d detaches, and Ctrl+a a shows what the box is waiting for your approval to do.
If the link is lost or the box is paused, attach waits and returns by itself.`,
		Example: "  agentbox attach fix-login",
	}, func(ctx context.Context, b store.Box) error { return attachToBox(ctx, con, b) })
}

func attachToBox(ctx context.Context, con *console, b store.Box) error {
	if !con.interactive() {
		return errors.New("attach needs a terminal\nTo run one command, use `agentbox shell -- COMMAND`")
	}
	if _, err := attachPrefix(con, b.Project); err != nil {
		return err
	}
	return con.app.Connect(ctx, b, func(c *box.Connection) error {
		session, err := c.Agent().Session(ctx)
		if err != nil {
			return err
		}
		return attach(ctx, con, c, session)
	})
}

// attachPrefix is the key that starts a shortcut of agentbox, and so is not sent to the box.
func attachPrefix(con *console, project string) (terminal.Prefix, error) {
	settings, err := con.app.Settings(project)
	if err != nil {
		return 0, err
	}
	key, err := terminal.ParsePrefix(cmp.Or(os.Getenv("AGENTBOX_PREFIX"), settings.Prefix))
	if err != nil {
		return key, app.Invalidf("AGENTBOX_PREFIX or attach.prefix: %w", err)
	}
	return key, nil
}

func attach(ctx context.Context, con *console, c *box.Connection, session string) error {
	key, err := attachPrefix(con, c.Box.Project)
	if err != nil {
		return err
	}
	if key != 0 {
		con.say("Attaching to %s. %s d detaches.", c.Box.Name, key)
	}
	result, err := showSession(ctx, con, c, session, key)
	switch {
	case err != nil && !errors.Is(err, box.ErrSessionEnded):
		return err
	case result.Detached:
		con.say("Detached. %s keeps running: `agentbox attach %s` returns to it.", session, c.Box.Name)
		return nil
	}
	if err := c.ExplainExit(ctx); err != nil {
		return err
	}
	if failure := c.Agent().Failure(ctx); failure != "" {
		con.say("%s", failure)
		result.ExitCode = exitFailure
	}
	con.say("%s has ended. Box %s is still there: `agentbox attach %[2]s` resumes, `agentbox destroy %[2]s` removes it.",
		session, c.Box.Name)
	return exitCode(result.ExitCode)
}

// showSession gives the terminal to a tmux session of the box, with no message before or after.
func showSession(ctx context.Context, con *console, c *box.Connection, session string, key terminal.Prefix) (terminal.Result, error) {
	return terminal.Run(ctx, c.Client, terminal.Options{
		In: con.in, Out: con.out, Prefix: key, Command: guestapi.Attach(session),
		Questions: boxQuestions{approvals: con.app.Approvals, boxID: c.Box.ID},
		Reconnect: func(ctx context.Context, lost bool, say func(string)) (*link.Client, error) {
			if err := c.Reconnect(ctx, session, lost, func(line string) { say(text.Line(line)) }); err != nil {
				return nil, err
			}
			return c.Client, nil
		},
	})
}
