package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/text"
)

// runView is what run and ralph print with --json. Its keys are a promise.
type runView struct {
	ID     string      `json:"id"`
	Name   string      `json:"name"`
	State  queue.State `json:"state"`
	Answer string      `json:"answer"`
	// Branch is the branch or the ref that has the work. It is empty if none does.
	Branch string `json:"branch"`
	// Changes is as from git diff --stat.
	Changes string `json:"changes"`
}

func newRun(con *console) *cobra.Command {
	var options unattendedOptions
	cmd := &cobra.Command{
		Use:     "run --prompt TEXT",
		Short:   "Have an agent carry out one prompt in a new box, and report on it",
		Example: `  agentbox run --agent codex --prompt "Fix the failing test" --budget 500k`,
		Args:    cobra.NoArgs,
	}
	prompt := cmd.Flags().String("prompt", "", "what to do, as `text`; - reads it from standard input")
	cobra.CheckErr(cmd.MarkFlagRequired("prompt"))
	remove := cmd.Flags().Bool("rm", false, "afterwards save the box's work, and destroy it")
	asJSON := jsonFlag(cmd)
	options.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("no-attach", "rm")
	cmd.MarkFlagsMutuallyExclusive("no-attach", "json")
	cmd.RunE = con.run(func(ctx context.Context, _ []string) error {
		prompt, err := con.readPrompt(ctx, *prompt)
		if err == nil {
			_, _, err = con.readLoopKeys(ctx, &options)
		}
		if err != nil {
			return err
		} else if options.create.noAttach {
			return con.fileTasks(ctx, options.create, options.launch, queue.Task{Prompt: prompt})
		}
		c, err := con.createUnattended(ctx, &options)
		if err != nil {
			return err
		}
		defer c.Close()
		answer, failure := con.runPrompt(ctx, c, options.launch.Run, prompt, *asJSON)
		if _, own := errors.AsType[box.AgentError](failure); failure != nil && !own {
			return failure
		}
		view, err := con.describeRun(ctx, c, answer, failure == nil)
		if err != nil {
			return errors.Join(failure, err)
		} else if *remove {
			err = con.removeAfterRun(ctx, c, &view)
		}
		return errors.Join(failure, con.printRun(view, *asJSON), err)
	})
	return cmd
}

// runPrompt returns the answer that is still to be printed. That of an agent of the user's own is printed as it comes, unless for JSON.
func (a *console) runPrompt(ctx context.Context, c *box.Connection, run box.Run, prompt string, asJSON bool) (string, error) {
	if asJSON || run.Agent.Narrate != nil {
		return a.fleet().Run(ctx, c, run, prompt, a.narrate)
	}
	output := text.NewWriter(a.out)
	last := text.Tail{Limit: 1}
	run.Output = io.MultiWriter(output, &last)
	_, err := a.fleet().Run(ctx, c, run, prompt, a.narrate)
	err = errors.Join(err, output.Close())
	// An empty line parts the answer from the report.
	if last.String() == "\n" {
		a.print("")
	} else if last.String() != "" {
		a.print("\n")
	}
	return "", err
}

func (a *console) createUnattended(ctx context.Context, o *unattendedOptions) (*box.Connection, error) {
	if err := a.check(ctx, &o.launch, o.create.dir); err != nil {
		return nil, err
	}
	return a.createFor(ctx, o.create, &o.launch, nil, nil)
}

func (a *console) describeRun(ctx context.Context, c *box.Connection, answer string, done bool) (view runView, err error) {
	view = runView{ID: c.Box.ID, Name: c.Box.Name, State: queue.Failed, Answer: answer}
	if done {
		view.State = queue.Done
	}
	if view.Changes, _, err = a.app.Work.Diff(ctx, c.Box, true); err != nil {
		return view, err
	}
	view.Branch, err = box.ResultRef(ctx, c.Box)
	return view, err
}

// removeAfterRun destroys the box, and has the view name what then holds its work.
func (a *console) removeAfterRun(ctx context.Context, c *box.Connection, view *runView) error {
	remains, ref, err := c.DestroyAndLocate(ctx)
	if err != nil {
		return err
	}
	view.Branch = ref
	a.say("Destroyed %s. %s", c.Box.Name, remains.Where())
	return nil
}

func (a *console) reportRun(ctx context.Context, c *box.Connection, answer string, done, asJSON bool) error {
	view, err := a.describeRun(ctx, c, answer, done)
	if err != nil {
		return err
	}
	return a.printRun(view, asJSON)
}

func (a *console) printRun(view runView, asJSON bool) error {
	if asJSON {
		return a.printJSON(view)
	}
	if view.Answer != "" {
		a.print("%s\n", view.Answer)
	}
	if view.Branch != "" {
		a.print("Branch: %s", view.Branch)
	}
	if view.Changes == "" {
		a.print("No changes.")
	} else {
		a.print("%s", strings.TrimRight(view.Changes, "\n"))
	}
	return nil
}
