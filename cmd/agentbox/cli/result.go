package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/teleport/work"
)

// onResult completes a command whose one optional argument is a box, living or saved.
// Read gets the result of a living one.
func (con *console) onResult(cmd *cobra.Command, read func(*box.Connection, context.Context) (*work.Result, error), body func(context.Context, *work.Result) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.ValidArgsFunction = completeBoxes
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		result, err := con.host.FindResult(ctx, workingDir(), strings.Join(args, ""), read)
		if err != nil {
			return err
		}
		defer result.Close()
		return body(ctx, result)
	})
	return cmd
}

// writer asks its questions on the terminal, if there is one.
func (con *console) writer() work.Writer {
	writer := con.host.Writer()
	if con.interactive() {
		writer.Ask = con.confirm
	}
	return writer
}

func (con *console) sayEach(notes []string) {
	for _, note := range notes {
		con.say("%s", note)
	}
}
