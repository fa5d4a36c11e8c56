package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/carry"
)

// chooseCarry returns the env files that the user has chosen, and the files that the repository asks
// for if the user approves of them. It leaves out those in included. Once the box is made, b.env.nameLeftBehind names
// the other env files.
func (b *builder) chooseCarry(ctx context.Context, included carry.Plan) (_ carry.Plan, err error) {
	var requested carry.Plan
	if b.request.carryMode() != "skip" {
		if requested, err = b.host.Projects().PlanCarry(ctx, b.options.Project); err != nil {
			return nil, err
		}
	}
	b.env = newEnvFiles(ctx, b.host, b.ui, &b.options.Project)
	b.options.ListIgnored = b.env.listIgnored
	// A clone gets the env files of its original, and none from the host.
	original := b.options.CloneOf
	var names []string
	if original == nil {
		if names, err = b.env.choose(ctx, requested, b.request.WithEnv); err != nil {
			return nil, err
		}
	}
	env, err := b.host.Projects().PlanChosenEnvFiles(ctx, b.options.Project, names)
	if err != nil {
		return nil, err
	}
	approved, err := b.chooseRequested(ctx, requested, included)
	if err != nil {
		return nil, err
	}
	if original != nil {
		b.env.isSent = func(name string) bool { return original.Box.Carried[name] != "" }
	} else {
		isCovered := coveredBy(b.options.Project.Root, slices.Concat(requested, included))
		b.env.isSent = func(name string) bool { return slices.Contains(names, name) || isCovered(name) }
	}
	return slices.Concat(without(env, included), approved), nil
}

// without returns the items of plan that go to other places than those of included.
func without(plan, included carry.Plan) carry.Plan {
	return slices.DeleteFunc(slices.Clone(plan), func(item carry.Item) bool {
		return slices.ContainsFunc(included, func(other carry.Item) bool { return other.Dest == item.Dest })
	})
}

// chooseRequested returns the files that the repository asks for and that are not included yet, if the user approves.
func (b *builder) chooseRequested(ctx context.Context, requested, included carry.Plan) (carry.Plan, error) {
	if len(requested) == 0 {
		return nil, nil
	}
	approved, err := b.approveCarry(ctx, requested)
	requested = without(requested, included)
	if !approved && len(requested) > 0 {
		var sources []string
		for _, item := range requested {
			sources = append(sources, item.Source)
		}
		notify(b.ui, "Not carried: %s. --carry-yes approves them.", text.Some(sources, 10))
		return nil, err
	}
	for _, item := range requested {
		if len(item.Dropped) > 0 {
			notify(b.ui, "Left out of %s: %s.", text.Line(item.Source), text.Some(item.Dropped, 5))
		}
	}
	return requested, err
}

// approveCarry asks once for each version of the list, and remembers the answer. With nobody to ask, the answer is no.
func (b *builder) approveCarry(ctx context.Context, plan carry.Plan) (bool, error) {
	project := b.options.Project
	if b.request.CarryYes || os.Getenv("AGENTBOX_CARRY_YES") == "1" {
		return true, nil
	}
	if project.Answers.Carry == plan.Digest() && b.request.carryMode() != "ask" {
		return project.Answers.CarryApproved, nil
	}
	details := "This project asks to copy these into its boxes, where the agent can read them:"
	for _, item := range plan {
		details += fmt.Sprintf("\n  %s → %s (%s)", text.Line(item.Source), text.Line(item.Dest), text.Bytes(item.Size))
	}
	answer, err := b.ui.Ask(ctx, Question{Details: details, Text: "Copy them? You are asked again when the list changes.", Flag: "--carry-yes"})
	if errors.Is(err, ErrNoAnswer) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = b.host.Store.Answers.Update(ctx, project.Root, func(answers *store.Answers) {
		answers.Carry = plan.Digest()
		answers.CarryApproved = answer.Yes
	})
	if err != nil {
		return false, fmt.Errorf("remember the answer: %w", err)
	}
	return answer.Yes, nil
}
