package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newApprovals(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "approvals [box]",
		Short:             "List what boxes are waiting for your approval to do",
		Example:           "  agentbox approvals --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBoxes,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, args []string) (err error) {
		var only store.Box
		if len(args) > 0 {
			if only, err = con.app.Find(args[0]); err != nil {
				return err
			}
		}
		questions, err := con.host.Relay.Questions(ctx, only.ID)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return con.printJSON(questions)
		case len(questions) == 0:
			con.say("Nothing is waiting for you.")
		}
		for _, q := range questions {
			con.print("%s  Box %s wants to %s", q.ID, q.Name, q.Title)
			for _, line := range q.Details {
				con.print("        %s", line)
			}
			con.say("        `agentbox approve %s` or `agentbox deny %[1]s`. In %s it is a no.", q.ID, time.Until(q.Expires).Round(time.Second))
		}
		return nil
	})
	return cmd
}

func newApprove(con *console) *cobra.Command {
	return answerCommand(con, "approve", "Let a box do what it has asked to", "Approved", true)
}

func newDeny(con *console) *cobra.Command {
	return answerCommand(con, "deny", "Refuse what a box has asked to do", "Denied", false)
}

func answerCommand(con *console, verb, short, done string, yes bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " ID", Short: short, Example: "  agentbox " + verb + " 3fa9c1", Args: cobra.ExactArgs(1),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			err := con.host.Relay.Answer(ctx, args[0], yes)
			if err == nil {
				con.say("%s %s.", done, args[0])
			}
			return err
		}),
	}
}
