package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// console is what commands are handed: the streams and, once one runs, the user's agentbox.
type console struct {
	in, out, err *os.File
	app          *app.App
	host         *box.Host
	// started is set once the command line has been accepted.
	started bool
}

type runFunc = func(*cobra.Command, []string) error

// run makes a command's body.
func runE(con *console, body func(ctx context.Context, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) (err error) {
		con.started = true
		if con.app, err = app.Open(con.err); err != nil {
			return err
		}
		con.host = con.app.Host()
		if err := con.host.Writer().Recover(cmd.Context()); err != nil {
			con.say("An interrupted write could not be taken back: %v", err)
		}
		return body(cmd.Context(), args)
	}
}

// onBox completes a command whose one optional argument is a box.
func onBox(con *console, cmd *cobra.Command, body func(context.Context, store.Box) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.MaximumNArgs(1)
	}
	cmd.ValidArgsFunction = completeBoxes
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		own, _ := splitAtDash(cmd, args)
		b, err := con.app.Find(strings.Join(own, ""))
		if err != nil {
			return err
		}
		return body(ctx, b)
	})
	return cmd
}

// inBox is onBox for a command that needs the box awake.
func inBox(con *console, cmd *cobra.Command, body func(context.Context, *box.Connection) error) *cobra.Command {
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error { return withConnection(ctx, con, b, body) })
}

// inNamedBox finds a box, and runs body with it awake.
func inNamedBox(ctx context.Context, con *console, reference string, body func(context.Context, *box.Connection) error) error {
	b, err := con.app.Find(reference)
	if err != nil {
		return err
	}
	return withConnection(ctx, con, b, body)
}

func withConnection(ctx context.Context, con *console, b store.Box, body func(context.Context, *box.Connection) error) error {
	c, err := con.host.Connect(ctx, b)
	if err != nil {
		return err
	}
	defer c.Close()
	return body(ctx, c)
}

// workingDir is empty if the folder has been removed, which is in no project.
func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}

// isWorkingDir reports whether the user is in dir, a path without links.
func isWorkingDir(dir string) bool {
	here, err := filepath.EvalSymlinks(workingDir())
	return err == nil && here == dir
}

// splitAtDash separates a command's own arguments from those after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, rest []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// beforeDash allows at most n arguments before "--", and any after it.
func beforeDash(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if own, _ := splitAtDash(cmd, args); len(own) > n {
			return fmt.Errorf("unexpected argument %q: what is meant for the box goes after --", own[n])
		}
		return nil
	}
}

func completeBoxes(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	state, err := store.Open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	boxes, _ := state.List() // Those that can be read are worth offering.
	var names []cobra.Completion
	for _, b := range boxes {
		names = append(names, cobra.CompletionWithDesc(b.Name, text.Line(b.Project)))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// interactive reports whether there is a person to ask, or to show a screen to.
func (con *console) interactive() bool { return isTerminal(con.in) && isTerminal(con.out) }

// say writes a line of progress. Whatever is in it reaches the terminal as text.
func (con *console) say(format string, args ...any) {
	fmt.Fprintln(con.err, text.Block(fmt.Sprintf(format, args...)))
}

// narrate shows a step of a headless agent.
func (con *console) narrate(said string) { con.say("  %s", said) }

// print writes a line of results, likewise.
func (con *console) print(format string, args ...any) {
	fmt.Fprintln(con.out, text.Block(fmt.Sprintf(format, args...)))
}

func (con *console) printJSON(value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return con.writeJSON(encoded)
}

// writeJSON writes a line of encoded JSON. A terminal also gets escapes for the controls that JSON allows in a string.
func (con *console) writeJSON(encoded []byte) error {
	if isTerminal(con.out) {
		encoded = []byte(text.JSON(string(encoded)))
	}
	_, err := con.out.Write(append(encoded, '\n'))
	return err
}

func (con *console) printTable(rows [][]string) error {
	out := bufio.NewWriter(con.out) // The table writes each cell apart.
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.Line(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return errors.Join(table.Flush(), out.Flush())
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }
