package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

func taskFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("initial-prompt", "i", "", "queue a task with this `prompt`, and return at once; - reads it from standard input")
}

func agentFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "agent", "a", "", "the `agent` to use (default claude)")
	var names []string
	for _, a := range agent.All {
		names = append(names, a.Name)
	}
	complete(cmd, "agent", names...)
}

// readPrompt takes "-" for standard input.
func (a *console) readPrompt(ctx context.Context, prompt string) (string, error) {
	if prompt == "-" {
		piped, err := awaitInput(ctx, func() ([]byte, error) { return text.Read(a.in, guestapi.MaxMessage) })
		if err != nil {
			return "", usagef("the prompt on standard input: %w", err)
		}
		prompt = strings.TrimSpace(string(piped))
	}
	if err := queue.CheckMessage(prompt); err != nil {
		return "", usageError{error: err}
	}
	return prompt, nil
}

// chooseWorker finds an agent that can be given a prompt. "claude-cli" is how files of swamp-dev/agentbox name Claude Code.
func (a *console) chooseWorker(ctx context.Context, launch *launchOptions, dir, name string) error {
	name = cmp.Or(name, "claude")
	if strings.EqualFold(name, "claude-cli") {
		name = "claude"
	}
	if builtIn, err := agent.Find(strings.ToLower(name)); err == nil {
		launch.Agent = builtIn
		return nil
	}
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return err
	}
	return a.chooseAgent(launch, project.Root, name, true)
}

// planTask settles all about a task's box that needs the user, and so cannot wait for its start.
func (a *console) planTask(ctx context.Context, create *createOptions, launch *launchOptions) error {
	if launch.Agent.Headless != nil && launch.Agent.Headless(launch.Args) {
		return usagef("a task keeps its agent open for your replies, so it cannot be headless\nUse `agentbox run`")
	} else if err := a.check(ctx, launch, create.dir); err != nil {
		return err
	}
	create.run = &launch.Run
	create.skipWizard = true
	_, err := a.plan(ctx, create)
	return err
}

// fileTasks prints the name of each task's box.
func (a *console) fileTasks(ctx context.Context, create createOptions, launch launchOptions, tasks ...queue.Task) error {
	if err := a.planTask(ctx, &create, &launch); err != nil {
		return err
	}
	var b store.Box
	for i, task := range tasks {
		var err error
		if b, err = a.fleet().File(ctx, create.CreateOptions, task); err != nil && i > 0 {
			return fmt.Errorf("%w\nThe first %d of the %d tasks are filed", err, i, len(tasks))
		} else if err != nil {
			return err
		}
		a.print("%s", b.Name)
	}
	a.say("Queued %s for %s (%s). `agentbox inbox` shows what needs you.", text.Count(len(tasks), "task"), launch.Agent.Title, describe(b).where())
	slots, err := queue.SlotsIn(create.Project.Settings)
	if err == nil && slots[slots.Pool(b)] == 0 {
		a.say("Nothing starts there while `agentbox queue limit` is 0.")
	}
	return err
}

func (a *console) filePrompt(ctx context.Context, create createOptions, launch launchOptions, prompt string) error {
	prompt, err := a.readPrompt(ctx, prompt)
	if err != nil {
		return err
	}
	return a.fileTasks(ctx, create, launch, queue.Task{Prompt: prompt})
}

// planner does for an order what the flags of `queue add` or `ralph` would.
func (a *console) planner(defaults unattendedOptions) queue.Planner {
	defaults.create.seed = "bundle"
	defaults.create.yes = true
	defaults.launch.modelCredentials = "host"
	return func(ctx context.Context, order queue.Order) (_ box.CreateOptions, plan *queue.Plan, err error) {
		o := ralphOptions{unattendedOptions: defaults, prd: order.PRD, goal: order.Goal, limits: order.Limits}
		o.agent = order.Agent
		o.launch.Model = order.Model
		o.create.Teleport.Name = order.Name
		o.create.dir, o.create.Provider, o.create.Priority = cmp.Or(order.Project, "."), cmp.Or(order.Provider, o.create.Provider), order.Priority
		if order.Loop {
			_, plan, err = a.planLoop(ctx, &o)
		} else {
			err = a.chooseWorker(ctx, &o.launch, o.create.dir, o.agent)
		}
		if err == nil {
			err = a.planTask(ctx, &o.create, &o.launch)
		}
		return o.create.CreateOptions, plan, err
	}
}
