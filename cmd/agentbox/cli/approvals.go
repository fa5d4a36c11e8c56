package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newApprovals(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "approvals [box]",
		Short:   "List what boxes are waiting for your approval to do",
		Example: "  agentbox approvals --json",
	})
	return onReference(con, cmd, func(ctx context.Context, reference string) (err error) {
		var only store.Box
		if reference != "" {
			if only, err = con.app.Find(reference); err != nil {
				return err
			}
		}
		questions, err := con.app.Approvals.Questions(ctx, only.ID)
		switch {
		case err != nil:
			return err
		case con.asJSON:
			return con.printJSON(questions)
		case len(questions) == 0:
			con.say("Nothing is waiting for you.")
		}
		for _, q := range questions {
			con.print("%s  Box %s wants to %s", q.ID, q.Name, q.Title)
			for _, line := range q.Details {
				con.print("        %s", line)
			}
			con.say("        %s", howToAnswer(q))
		}
		return nil
	})
}
