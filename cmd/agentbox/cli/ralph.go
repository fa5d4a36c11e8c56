package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/internal/guestapi"
)

func newRalph(con *console) *cobra.Command {
	var request app.Request
	var loop app.Loop
	cmd := &cobra.Command{
		Use:   "ralph",
		Short: "Loop over a task list or on one goal, with a fresh conversation each time",
		Long: `Take the next task of prd.json, give it a fresh conversation, run the quality checks of agentbox.yaml,
commit, and repeat. Run again, it resumes where it stopped. It exits with 1 unless all is done.`,
		Example: `  agentbox ralph --prd prd.json --max-iterations 20
  agentbox ralph --goal "Make all tests pass" --max-time 1h -d`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&loop.PRD, "prd", "", "the task list, a `file` in the project (default prd.json)")
	flags.StringVar(&loop.Goal, "goal", "", "loop on this `text` instead")
	flags.IntVar(&loop.Limits.Iterations, "max-iterations", 0, "most conversations in this run (default 10)")
	flags.Var((*guestapi.Timeout)(&loop.Limits.Time), "max-time", "most time for this run (2h for a goal)")
	flags.IntVar(&loop.Limits.Stalls, "max-stalls", 0, "most iterations in a row that change nothing (3 for a goal)")
	flags.BoolVar(&loop.Fresh, "fresh", false, "start over in a new box, even if there is a loop to resume")
	withJSON(con, cmd)
	unattendedFlags(cmd, &request)
	flags.Lookup("no-attach").Usage = "put the loop in the queue, and return at once"
	cmd.MarkFlagsMutuallyExclusive("prd", "goal")
	cmd.MarkFlagsMutuallyExclusive("no-attach", "json")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) (err error) {
		tooFewIterations := flags.Changed("max-iterations") && loop.Limits.Iterations < 1
		if tooFewIterations || loop.Limits.Stalls < 0 {
			return app.Invalidf("--max-iterations is at least 1, and --max-stalls at least 0")
		}
		if flags.Changed("goal") {
			if loop.Goal, err = readPrompt(ctx, con, loop.Goal); err != nil {
				return err
			}
			if !flags.Changed("max-time") {
				loop.Limits.Time = queue.GoalLimits.Time
			}
			if !flags.Changed("max-stalls") {
				loop.Limits.Stalls = queue.GoalLimits.Stalls
			}
		}
		result, err := con.app.Loop(ctx, con, request, loop)
		if result == nil {
			return err
		}
		if err := printRun(con, result); err != nil || result.State == queue.Done {
			return err
		}
		con.say("The same command resumes the loop.")
		return exitCode(exitFailure)
	})
}
