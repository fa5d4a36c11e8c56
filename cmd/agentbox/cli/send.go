package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/queue"
)

func newSend(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send BOX TEXT",
		Short: "Give a box's agent a message, after its present turn",
		Long: `Give a box's agent a message, after its present turn and when a slot is free. If it has asked
something, this is the answer. A TEXT of - is read from standard input.`,
		Example: `  agentbox send fix-login "Now add a test"
  agentbox send fix-login --steer "Stop: that file is generated"`,
		Args: cobra.MinimumNArgs(2), ValidArgsFunction: completeBoxes,
	}
	steer := cmd.Flags().Bool("steer", false, "deliver it now, in the middle of the turn")
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		b, err := con.app.Find(args[0])
		if err != nil {
			return err
		}
		said, err := con.readPrompt(ctx, strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		send := queue.Fleet.Send
		done := "Queued for"
		if *steer {
			send = queue.Fleet.Steer
			done = "Delivered to"
		}
		if err = send(con.app.Tasks, ctx, b, said); err == nil {
			con.say("%s %s.", done, b.Name)
		}
		return err
	})
	return cmd
}
