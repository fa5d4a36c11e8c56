package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
)

// RunOptions are what Run needs besides the box.
type RunOptions struct {
	Prompt string
	// Remove saves the box's work afterwards, and destroys the box.
	Remove bool
	// Output, if set, gets what an agent from the user's settings prints, as it comes. The result then has no Answer.
	Output io.Writer
}

// RunResult is how a run or a loop has ended. Its JSON keys must not change.
type RunResult struct {
	ID     string      `json:"id"`
	Name   string      `json:"name"`
	State  queue.State `json:"state"`
	Answer string      `json:"answer"`
	// Branch is the branch or the ref that has the work. It is empty if none does.
	Branch string `json:"branch"`
	// Changes is in the format of git diff --stat.
	Changes string `json:"changes"`
}

// Run has an agent carry out one prompt in a new box, unattended. If the agent fails, Run returns both a result and an error.
// With r.Detach it only queues the prompt, and returns no result.
func (a *App) Run(ctx context.Context, ui UI, r Request, options RunOptions) (*RunResult, error) {
	b := newBuilder(a.host, ui, r)
	if _, _, err := b.planUnattended(ctx); err != nil {
		return nil, err
	}
	if r.Detach {
		return nil, b.queueAndAnnounce(ctx, queue.Task{Prompt: options.Prompt})
	}
	c, err := b.create(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	answer, failure := b.runWithOutput(ctx, c, options)
	if _, agentFailed := errors.AsType[box.AgentError](failure); failure != nil && !agentFailed {
		return nil, failure
	}
	result, err := describeRun(ctx, a.host, c.Box, answer, failure == nil)
	if err != nil || !options.Remove {
		return result, errors.Join(failure, err)
	}
	saved, ref, err := c.DestroyAndLocate(ctx)
	if err == nil {
		result.Branch = ref
		notify(ui, "Destroyed %s. %s", c.Box.Name, saved.Summary())
	}
	return result, errors.Join(failure, err)
}

// planUnattended fills in what the request leaves open from the keys of swamp-dev/agentbox in agentbox.yaml, and chooses the agent.
// It returns the project's root and its settings for loops.
func (b *builder) planUnattended(ctx context.Context) (root string, _ schema.Ralph, err error) {
	if b.request.KeepPermissions {
		return "", schema.Ralph{}, Invalidf("no one answers an unattended agent, so it cannot keep its permission prompts\nUse -i for a task that asks you")
	}
	project, err := teleport.Locate(ctx, b.request.Dir)
	if err != nil {
		return "", schema.Ralph{}, err
	}
	keys, err := schema.LoadLoop(project.Root)
	if err != nil {
		return "", schema.Ralph{}, err
	}
	if keys.Docker.Network == string(network.None) && !b.request.AllowNetwork {
		b.request.Network = cmp.Or(b.request.Network, keys.Docker.Network)
	}
	b.request.Agent = cmp.Or(b.request.Agent, keys.Agent.Name)
	b.options.Suggested.MemoryMiB = keys.Docker.Resources.MemoryMiB
	b.options.Suggested.CPUs, _ = strconv.ParseFloat(keys.Docker.Resources.CPUs, 64) // It is a number, or empty.
	b.options.Unattended = true
	b.headless = true
	return project.Root, keys.Ralph, b.chooseTaskAgent(ctx, project.Root)
}

// runWithOutput returns the agent's answer, unless that has gone to options.Output.
func (b *builder) runWithOutput(ctx context.Context, c *box.Connection, options RunOptions) (answer string, err error) {
	run := *b.options.For
	if options.Output == nil || run.Agent.Narrate != nil {
		return b.runPrompt(ctx, c, run, options.Prompt)
	}
	out := text.NewWriter(options.Output)
	last := text.Tail{Limit: 1}
	run.Output = io.MultiWriter(out, &last)
	_, err = b.runPrompt(ctx, c, run, options.Prompt)
	err = errors.Join(err, out.Close())
	// An empty line separates the answer from the report.
	if last.String() == "\n" {
		output(b.ui, "")
	} else if last.String() != "" {
		output(b.ui, "\n")
	}
	return "", err
}

// runPrompt runs the agent, lands its commits and records how its turn ended. A box.AgentError is a failure of the agent itself.
func (b *builder) runPrompt(ctx context.Context, c *box.Connection, run box.Run, prompt string) (answer string, err error) {
	headless := run
	headless.Args = run.Agent.HeadlessArgs
	headless.Prompt = prompt
	if err := c.Agent().Record(ctx, headless, false); err != nil {
		return "", err
	}
	answer, failure := c.Agent().Ask(ctx, run, c.Box.Dir(), prompt, narrateTo(b.ui))
	state := queue.Done
	result := answer
	if _, agentFailed := errors.AsType[box.AgentError](failure); agentFailed {
		state = queue.Failed
		result = failure.Error()
	} else if failure != nil {
		return "", failure
	}
	// The commits land even if the turn cannot be read.
	if err := errors.Join(c.Agent().SyncTurn(ctx), c.Work().Land(ctx)); err != nil {
		return answer, err
	}
	c.Box, err = b.host.Store.Update(ctx, c.Box.ID, func(record *store.Box) { record.Turn.End(state, result) })
	return answer, errors.Join(failure, err)
}

// narrateTo shows the steps of a headless agent, indented.
func narrateTo(ui UI) func(string) {
	return func(step string) { notify(ui, "  %s", step) }
}

func describeRun(ctx context.Context, host *box.Host, b store.Box, answer string, done bool) (_ *RunResult, err error) {
	result := &RunResult{ID: b.ID, Name: b.Name, State: queue.Failed, Answer: answer}
	if done {
		result.State = queue.Done
	}
	if result.Changes, _, err = (Work{host: host}).Diff(ctx, b, true); err != nil {
		return nil, err
	}
	if result.Branch, err = box.ResultRef(ctx, b); err != nil {
		return nil, err
	}
	return result, nil
}
