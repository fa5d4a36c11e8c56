package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/store"
)

type runFunc = func(*cobra.Command, []string) error

// runE makes a command's RunE. It opens the App and then calls body.
func runE(con *console, body func(ctx context.Context, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) (err error) {
		con.started = true
		if con.app, err = app.Open(con.err); err != nil {
			return err
		}
		con.app.Work.Recover(cmd.Context(), con)
		return body(cmd.Context(), args)
	}
}

// onArgs sets up a command that reads its own arguments.
func onArgs(con *console, cmd *cobra.Command, body func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.RunE = runE(con, body)
	return cmd
}

// onReference sets up a command whose one optional argument names a box. The reference is empty if it is left out.
func onReference(con *console, cmd *cobra.Command, body func(ctx context.Context, reference string) error) *cobra.Command {
	// A command that checks its own arguments passes those after "--" on to the box.
	passesOn := cmd.Args != nil
	if !passesOn {
		cmd.Args = cobra.MaximumNArgs(1)
	}
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		if passesOn {
			args, _ = splitAtDash(cmd, args)
		}
		return body(ctx, strings.Join(args, ""))
	})
}

// onBox is onReference for a command that needs the box's record.
func onBox(con *console, cmd *cobra.Command, body func(context.Context, store.Box) error) *cobra.Command {
	return onReference(con, cmd, func(ctx context.Context, reference string) error {
		b, err := con.app.Find(reference)
		if err != nil {
			return err
		}
		return body(ctx, b)
	})
}

// inBox is onReference for a command that needs a connection to the box. It starts the box if need be.
func inBox(con *console, cmd *cobra.Command, body func(context.Context, *box.Connection) error) *cobra.Command {
	return onReference(con, cmd, func(ctx context.Context, reference string) error { return inNamedBox(ctx, con, reference, body) })
}

// inNamedBox finds a box, and runs body with a connection to it.
func inNamedBox(ctx context.Context, con *console, reference string, body func(context.Context, *box.Connection) error) error {
	b, err := con.app.Find(reference)
	if err != nil {
		return err
	}
	return con.app.Connect(ctx, b, func(c *box.Connection) error { return body(ctx, c) })
}

// onUnit sets up a command whose arguments are [box] [unit]. A single argument is a box only if it is a box's
// name, id or index. The start of an id does not count, because "db1" is more likely a service.
func onUnit(con *console, cmd *cobra.Command, body func(ctx context.Context, c *box.Connection, unit string) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(2)
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		if len(args) == 1 && !namesBox(con, args[0]) {
			args = []string{"", args[0]}
		}
		args = append(args, "", "")
		return inNamedBox(ctx, con, args[0], func(ctx context.Context, c *box.Connection) error { return body(ctx, c, args[1]) })
	})
}

func namesBox(con *console, word string) bool {
	b, err := con.app.Find(word)
	_, notANumber := strconv.Atoi(word)
	return err == nil && (notANumber == nil || strings.EqualFold(b.Name, word) || b.ID == word)
}

// parent makes a command that only holds others.
func parent(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	showHelp := func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(commands...)
	return cmd
}

// withJSON gives a command the flag --json.
func withJSON(con *console, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&con.asJSON, "json", false, "print JSON")
	return cmd
}

// splitAtDash separates a command's own arguments from those after "--".
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// beforeDash allows at most n arguments before "--", and any number after it.
func beforeDash(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if before, _ := splitAtDash(cmd, args); len(before) > n {
			return fmt.Errorf("unexpected argument %q: put a command, a prompt or the agent's own flags after --", before[n])
		}
		return nil
	}
}
