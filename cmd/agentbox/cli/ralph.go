package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/schema"
)

type ralphOptions struct {
	unattendedOptions
	prd, goal     string
	limits        queue.Limits
	fresh, asJSON bool
}

func newRalph(con *console) *cobra.Command {
	var o ralphOptions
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
	flags.StringVar(&o.prd, "prd", "", "the task list, a `file` in the project (default prd.json)")
	flags.StringVar(&o.goal, "goal", "", "loop on this `text` instead")
	flags.IntVar(&o.limits.Iterations, "max-iterations", 0, "most conversations in this run (default 10)")
	flags.Var((*guestapi.Timeout)(&o.limits.Time), "max-time", "most time for this run (2h for a goal)")
	flags.IntVar(&o.limits.Stalls, "max-stalls", 0, "most iterations in a row that change nothing (3 for a goal)")
	flags.BoolVar(&o.fresh, "fresh", false, "start over in a new box, even if there is a loop to resume")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	o.register(cmd)
	flags.Lookup("no-attach").Usage = "put the loop in the queue, and return at once"
	cmd.MarkFlagsMutuallyExclusive("prd", "goal")
	cmd.MarkFlagsMutuallyExclusive("no-attach", "json")
	cmd.RunE = con.run(func(ctx context.Context, _ []string) (err error) {
		if o.limits.Stalls < 0 || flags.Changed("max-iterations") && o.limits.Iterations < 1 {
			return usagef("--max-iterations is at least 1, and --max-stalls at least 0")
		}
		if flags.Changed("goal") {
			if o.goal, err = con.readPrompt(ctx, o.goal); err != nil {
				return err
			}
			if !flags.Changed("max-time") {
				o.limits.Time = queue.GoalLimits.Time
			}
			if !flags.Changed("max-stalls") {
				o.limits.Stalls = queue.GoalLimits.Stalls
			}
		}
		return con.ralph(ctx, o)
	})
	return cmd
}

func (a *console) planLoop(ctx context.Context, o *ralphOptions) (root string, plan *queue.Plan, err error) {
	root, ralph, err := a.readLoopKeys(ctx, &o.unattendedOptions)
	if err != nil {
		return "", nil, err
	}
	if o.prd != "" {
		if ralph.PRDFile, err = inProject(root, o.create.dir, o.prd); err != nil {
			return "", nil, err
		}
	}
	plan, err = queue.NewPlan(root, ralph, o.goal, o.limits)
	return root, plan, asUsage[queue.InvalidFile](err)
}

// inProject turns a path as seen from dir into one from the project's top.
func inProject(root, dir, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return "", err
	}
	name, err := filepath.Rel(root, filepath.Join(folder, filepath.Base(path)))
	if err != nil || !filepath.IsLocal(name) {
		return "", usagef("%s is not in the project, where the loop keeps it up to date", path)
	}
	return name, nil
}

func (a *console) ralph(ctx context.Context, o ralphOptions) error {
	root, plan, err := a.planLoop(ctx, &o)
	if err != nil {
		return err
	} else if plan.Complete() {
		a.say("Nothing to do: %s.", plan.Tally())
		return nil
	}
	b, resumes := queue.LastLoop(a.host.Store, root, func(b store.Box) bool {
		return !o.fresh && b.Loop.Title == plan.Title() && strings.EqualFold(b.Name, cmp.Or(o.create.Teleport.Name, b.Name))
	})
	if resumes {
		begun, err := queue.LoadPlan(a.host.Store, b)
		switch {
		case err != nil:
			return err
		case !b.Loop.Complete && !begun.SameWork(plan):
			a.say("The tasks or the checks have changed since this loop began, and it keeps those that it had.")
		case b.Loop.Complete && begun.SameWork(plan):
			a.say("Box %s has finished this loop. `agentbox merge %[1]s` takes its work, and --fresh starts over.", b.Name)
			return nil
		}
		resumes = !b.Loop.Complete
	}
	if len(plan.Checks) == 0 && !resumes {
		a.say("%s has no ralph.quality_checks, so a task is done when the agent says so.", schema.FileName)
	}
	var c *box.Connection
	switch {
	case resumes:
		c, err = a.resumeLoop(ctx, b, o, plan.Limits)
		if c == nil {
			return err
		}
	case o.create.noAttach:
		return a.fileTasks(ctx, o.create, o.launch, queue.Task{Loop: plan})
	default:
		if c, err = a.createUnattended(ctx, &o.unattendedOptions); err != nil {
			return err
		}
		err = a.fleet().AddLoop(ctx, c, o.launch.Run, plan)
	}
	defer c.Close()
	if err != nil {
		return err
	}
	return a.loop(ctx, c, plan.Limits, o.asJSON)
}

// resumeLoop returns no connection if it has left the loop to the queue.
func (a *console) resumeLoop(ctx context.Context, b store.Box, o ralphOptions, limits queue.Limits) (*box.Connection, error) {
	if err := a.checkBudget(b, o.create.Budget); err != nil {
		return nil, err
	}
	run, err := a.host.RunOf(b)
	if err == nil {
		err = a.chooseAccount(ctx, &run, b.Project)
	}
	if err == nil {
		err = a.host.Assign(ctx, b, run)
	}
	if err == nil && o.create.Budget > 0 {
		_, err = a.host.Store.Update(ctx, b.ID, func(b *store.Box) { b.Budget = o.create.Budget })
	}
	if err != nil {
		return nil, err
	}
	a.say("Resuming the loop in box %s, with %s. --fresh starts over.", b.Name, run.Agent.Title)
	if !o.create.noAttach {
		return a.host.ConnectToStart(ctx, b)
	} else if err = a.fleet().QueueLoop(ctx, b, &limits); err == nil {
		a.print("%s", b.Name)
	}
	return nil, err
}

func (a *console) loop(ctx context.Context, c *box.Connection, limits queue.Limits, asJSON bool) error {
	began := time.Now()
	outcome, err := a.fleet().Loop(ctx, c, limits, func(said string) { a.say("%s", said) })
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted after %s\nThe same command resumes the loop in box %s", time.Since(began).Round(time.Second), c.Box.Name)
	} else if err != nil {
		return err
	}
	if err := a.reportRun(ctx, c, outcome.Summary, outcome.Complete, asJSON); err != nil || outcome.Complete {
		return err
	}
	a.say("The same command resumes the loop.")
	return exitCode(exitFailure)
}
