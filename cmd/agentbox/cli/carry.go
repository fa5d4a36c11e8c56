package cli

import (
	"context"
	"fmt"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/carry"
)

type carryOptions struct {
	withEnv, carryYes bool
	carry             string
}

// chooseCarry returns the env files that the user has chosen, and the files that the repository asks
// for if the user approves of them. It leaves out those that are given already.
func (a *console) chooseCarry(ctx context.Context, project box.Project, options carryOptions, mayAsk bool, given ...carry.Item) (_ carry.Plan, err error) {
	names := project.Answers.EnvFiles
	if options.withEnv {
		if names, err = teleport.EnvFiles(ctx, a.host.Store, project.Project); err != nil {
			return nil, err
		}
	}
	isGiven := func(item carry.Item) bool {
		return slices.ContainsFunc(given, func(other carry.Item) bool { return other.Dest == item.Dest })
	}
	env, err := a.host.PlanChosenEnvFiles(ctx, project, names)
	env = slices.DeleteFunc(env, isGiven)
	if err != nil || options.carry == "skip" {
		return env, err
	}
	asked, err := a.host.PlanCarry(ctx, project)
	if err != nil || len(asked) == 0 {
		return env, err
	}
	approved, err := a.approveCarry(ctx, project, asked, options, mayAsk)
	asked = slices.DeleteFunc(asked, isGiven)
	if !approved && len(asked) > 0 {
		var sources []string
		for _, item := range asked {
			sources = append(sources, item.Source)
		}
		a.say("Not carried: %s. --carry-yes approves them.", text.Some(sources, 10))
		return env, err
	}
	for _, item := range asked {
		if len(item.Dropped) > 0 {
			a.say("Left out of %s: %s.", text.Line(item.Source), text.Some(item.Dropped, 5))
		}
	}
	return slices.Concat(env, asked), err
}

func (a *console) approveCarry(ctx context.Context, project box.Project, plan carry.Plan, options carryOptions, mayAsk bool) (bool, error) {
	switch {
	case options.carryYes:
		return true, nil
	case project.Answers.Carry == plan.Digest() && options.carry != "ask":
		return project.Answers.CarryApproved, nil
	case !mayAsk:
		return false, nil
	}
	a.say("This project asks to copy these into its boxes, where the agent can read them:")
	for _, item := range plan {
		a.say("  %s → %s (%s)", text.Line(item.Source), text.Line(item.Dest), text.Bytes(item.Size))
	}
	yes, err := a.confirm(ctx, "Copy them? You are asked again when the list changes.")
	if err != nil {
		return false, err
	}
	err = a.host.Store.Remember(ctx, project.Root, func(answers *store.Answers) {
		answers.Carry = plan.Digest()
		answers.CarryApproved = yes
	})
	if err != nil {
		return false, fmt.Errorf("remember the answer: %w", err)
	}
	return yes, nil
}
