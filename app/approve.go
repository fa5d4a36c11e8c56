package app

import (
	"context"
	"errors"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// answerStep is what a yes or a no does to a box.
type answerStep int

const (
	nothingAsked answerStep = iota
	answerRelay
	doubleBudget
	allowTool
	refuseTool
	continueWork
	dismissBox
)

// stepFor decides from the report alone, so an answer never applies to a question that was asked later.
func stepFor(r queue.Report, yes bool) answerStep {
	halt := r.Box.Halt
	asksForTool := halt == nil && r.Box.Turn.Dialog == guestapi.PermissionDialog
	switch {
	case !r.Approvable:
		return nothingAsked
	case r.Approval != "":
		return answerRelay
	case asksForTool && yes:
		return allowTool
	case asksForTool:
		return refuseTool
	case !yes:
		return dismissBox
	case halt != nil && halt.Kind == store.OverBudget:
		return doubleBudget
	}
	return continueWork
}

const refusalPrompt = "The user does not allow that. Go on without it, or say why you cannot."

func answerBox(ctx context.Context, host *box.Host, tasks queue.Queue, r queue.Report, yes bool) error {
	switch stepFor(r, yes) {
	case answerRelay:
		return host.Relay.Answer(ctx, r.Approval, yes)
	case allowTool:
		return tasks.AllowOnce(ctx, r.Box)
	case refuseTool:
		return tasks.Send(ctx, r.Box, refusalPrompt)
	case dismissBox:
		return tasks.Dismiss(ctx, r.ID)
	case continueWork:
		return tasks.Continue(ctx, r.Box)
	case doubleBudget:
		usage, err := host.Store.Usage.Get(r.ID)
		if err != nil {
			return err
		}
		_, err = tasks.SetBudget(ctx, r.ID, 2*usage.Total())
		return err
	default:
		return errors.New("it has asked nothing that a yes or a no would answer: reply instead")
	}
}
