package queue

import (
	"context"
	"errors"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// Run has an agent carry out one prompt in a box, headless. A box.AgentError is the agent's own failure.
func (f Queue) Run(ctx context.Context, c *box.Connection, run box.Run, prompt string, say func(string)) (answer string, err error) {
	headless := run
	headless.Args = run.Agent.Ask
	headless.Prompt = prompt
	if err := c.SetAgent(ctx, headless, false); err != nil {
		return "", err
	}
	answer, failure := c.Ask(ctx, run, c.Box.Dir(), prompt, say)
	state := Done
	result := answer
	if _, own := errors.AsType[box.AgentError](failure); own {
		state = Failed
		result = failure.Error()
	} else if failure != nil {
		return "", failure
	}
	if err := errors.Join(c.SyncTurn(ctx), c.Land(ctx)); err != nil {
		return answer, err
	}
	c.Box, err = f.Store.Update(ctx, c.Box.ID, func(b *store.Box) { b.Turn.End(state, result) })
	return answer, errors.Join(failure, err)
}
