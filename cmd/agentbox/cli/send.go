package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func newSend(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send BOX TEXT",
		Short: "Give a box's agent a message, after its current turn",
		Long: `Give a box's agent a message, after its current turn and when a slot is free. If it has asked
something, this is the answer. A TEXT of - is read from standard input.`,
		Example: `  agentbox send fix-login "Now add a test"
  agentbox send fix-login --steer "Stop: that file is generated"`,
		Args: cobra.MinimumNArgs(2),
	}
	steer := cmd.Flags().Bool("steer", false, "deliver it now, in the middle of the turn")
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		b, err := con.app.Find(args[0])
		if err != nil {
			return err
		}
		message, err := readPrompt(ctx, con, strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return con.sayResult(con.app.Send(ctx, b, message, *steer))
	})
}
