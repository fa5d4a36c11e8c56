package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/cmd/agentbox/cli/inbox"
	"agentbox/internal/text"
)

func newInbox(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "inbox",
		Aliases: []string{"dashboard"},
		Short:   "Go through the agents that need you",
		Long:    "Go through the agents that need you, in all projects. Without a terminal, it prints a row for each.",
		Example: "  agentbox inbox\n  agentbox inbox --json",
		Args:    cobra.NoArgs,
	})
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		reduceGC()
		reports, err := con.app.Tasks.ReportsForUser(ctx, queue.InInbox)
		if err != nil {
			return err
		}
		if con.interactive() && !con.asJSON {
			return browseInbox(ctx, con)
		}
		return inboxTable.print(con, reports)
	})
}

var inboxTable = table[queue.Report]{
	header: []string{"NAME", "STATE", "PRIORITY", "FOR", "TASK", "SAYS"},
	row: func(r queue.Report) []string {
		return []string{r.Name, string(r.State), r.Priority, text.Age(r.Since), cmp.Or(r.Title, "-"), r.Summary()}
	},
	ifEmpty: "Nothing needs you.",
}

// browseInbox shows the screen, and shows it again after each attach.
func browseInbox(ctx context.Context, con *console) error {
	// A notice on standard error would garble the screen.
	quiet, err := app.Open(io.Discard)
	if err != nil {
		return err
	}
	screen := inbox.Screen{App: quiet, In: con.in, Out: con.out}
	for {
		b, attach, err := screen.Run(ctx)
		if !attach {
			return err
		}
		screen.Notice = ""
		if err := attachToBox(ctx, con, b); err != nil && !errors.Is(err, exitCode(0)) {
			screen.Notice = err.Error()
		}
	}
}
