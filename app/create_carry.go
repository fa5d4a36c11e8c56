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
// for if the user approves of them. It leaves out those in included.
func (b *builder) chooseCarry(ctx context.Context, included carry.Plan) (_ carry.Plan, err error) {
	project := b.options.Project
	names := project.Answers.EnvFiles
	if b.request.WithEnv {
		if names, err = newEnvFiles(ctx, b.host, b.ui, &project).find(ctx, noFile); err != nil {
			return nil, err
		}
	}
	isIncluded := func(item carry.Item) bool {
		return slices.ContainsFunc(included, func(other carry.Item) bool { return other.Dest == item.Dest })
	}
	env, err := b.host.Projects().PlanChosenEnvFiles(ctx, project, names)
	env = slices.DeleteFunc(env, isIncluded)
	if err != nil || b.request.carryMode() == "skip" {
		return env, err
	}
	requested, err := b.host.Projects().PlanCarry(ctx, project)
	if err != nil || len(requested) == 0 {
		return env, err
	}
	approved, err := b.approveCarry(ctx, requested)
	requested = slices.DeleteFunc(requested, isIncluded)
	if !approved && len(requested) > 0 {
		var sources []string
		for _, item := range requested {
			sources = append(sources, item.Source)
		}
		notify(b.ui, "Not carried: %s. --carry-yes approves them.", text.Some(sources, 10))
		return env, err
	}
	for _, item := range requested {
		if len(item.Dropped) > 0 {
			notify(b.ui, "Left out of %s: %s.", text.Line(item.Source), text.Some(item.Dropped, 5))
		}
	}
	return slices.Concat(env, requested), err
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

func noFile(string) bool { return false }
