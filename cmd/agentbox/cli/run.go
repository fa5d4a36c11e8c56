package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
)

func newRun(con *console) *cobra.Command {
	var request app.Request
	var options app.RunOptions
	cmd := &cobra.Command{
		Use:     "run --prompt TEXT",
		Short:   "Have an agent carry out one prompt in a new box, and report on it",
		Example: `  agentbox run --agent codex --prompt "Fix the failing test" --budget 500k`,
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&options.Prompt, "prompt", "", "what to do, as `text`; - reads it from standard input")
	cobra.CheckErr(cmd.MarkFlagRequired("prompt"))
	cmd.Flags().BoolVar(&options.Remove, "rm", false, "afterwards save the box's work, and destroy it")
	withJSON(con, cmd)
	unattendedFlags(cmd, &request)
	cmd.MarkFlagsMutuallyExclusive("no-attach", "rm")
	cmd.MarkFlagsMutuallyExclusive("no-attach", "json")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) (err error) {
		if options.Prompt, err = readPrompt(ctx, con, options.Prompt); err != nil {
			return err
		}
		if !con.asJSON {
			options.Output = con.out
		}
		result, err := con.app.Run(ctx, con, request, options)
		if result == nil {
			return err
		}
		return errors.Join(err, printRun(con, result))
	})
}

func printRun(con *console, result *app.RunResult) error {
	if con.asJSON {
		return con.printJSON(result)
	}
	if result.Answer != "" {
		con.print("%s\n", result.Answer)
	}
	if result.Branch != "" {
		con.print("Branch: %s", result.Branch)
	}
	if result.Changes == "" {
		con.print("No changes.")
	} else {
		con.print("%s", strings.TrimRight(result.Changes, "\n"))
	}
	return nil
}
