package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/carry"
)

// InitEnv asks again which env files the project's boxes get, and refreshes those in its running boxes.
// With r.WithEnv it chooses all. With nobody to ask it keeps the earlier choice, and removes nothing.
func (a *App) InitEnv(ctx context.Context, ui UI, r Request) error {
	if r.Yes {
		ui = noQuestions{UI: ui}
	}
	project, err := a.host.Projects().OpenIgnoringInvalid(ctx, r.Dir)
	if err != nil {
		return err
	}
	refresh := envRefresh{host: a.host, ui: ui}
	if r.carryMode() != "skip" {
		if refresh.requested, err = a.host.Projects().PlanCarry(ctx, project); err != nil {
			return err
		}
	}
	if err := newEnvFiles(ctx, a.host, ui, &project).chooseAgain(ctx, refresh.requested, r.WithEnv); err != nil {
		return err
	}
	refresh.project = project
	if refresh.chosen, err = a.host.Projects().PlanChosenEnvFiles(ctx, project, project.EnvAnswers.EnvFiles); err != nil {
		return err
	}
	if names := refresh.chosen.InWorkspace(); len(names) > 0 {
		notify(ui, "New boxes get %s.", text.Some(names, 10))
	}
	return refresh.allBoxes(ctx)
}

// chooseAgain has the user choose among all env files, apart from those that they have approved in requested.
func (e *envFiles) chooseAgain(ctx context.Context, requested carry.Plan, all bool) error {
	isApproved := noFile
	if e.project.Approves(requested) {
		isApproved = coveredBy(e.project.Root, requested)
	}
	isChosen := func(name string) bool { return slices.Contains(e.project.EnvAnswers.EnvFiles, name) }
	found, err := e.find(func(name string) bool { return isApproved(name) && !isChosen(name) })
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		notify(e.ui, "There is no ignored env file to choose in %s.", text.Line(e.project.Root))
		return nil
	case all:
		return e.remember(ctx, found, found)
	case e.ui.CanAsk():
		err = e.ask(ctx, found)
	}
	if left := slices.DeleteFunc(found, isChosen); err == nil && len(left) > 0 {
		hint := ""
		if !e.ui.CanAsk() {
			hint = " To choose, run `agentbox init --env` on a terminal and without -y, or add --with-env for all."
		}
		notify(e.ui, "Env files that stay on this machine: %s.%s", text.Some(left, 10), hint)
	}
	return err
}

// envRefresh gives a project's boxes the env files that a new one would get.
type envRefresh struct {
	host    *box.Host
	ui      UI
	project box.Project
	// chosen holds the user's choice, and requested what the repository asks for.
	chosen, requested carry.Plan
}

// allBoxes goes on after a box that fails, and returns every failure.
func (r envRefresh) allBoxes(ctx context.Context) (failures error) {
	boxes, unreadable := r.host.Boxes().List(ctx, r.project.Root)
	notifyError(r.ui, unreadable)
	boxes = slices.DeleteFunc(boxes, func(b store.Box) bool { return b.Project != r.project.Root })
	r.host.Boxes().Observe(ctx, boxes)
	for _, b := range boxes {
		if err := r.oneBox(ctx, b); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("refresh the env files of box %s: %w", b.Name, err))
		}
	}
	if failures != nil {
		return fmt.Errorf("%w\n`agentbox init --env` tries again", failures)
	}
	return nil
}

func (r envRefresh) oneBox(ctx context.Context, b store.Box) error {
	// A box may have had a declined file by --with-env, so only a fresh answer takes it away.
	var declined []string
	if r.ui.CanAsk() {
		declined = r.project.EnvAnswers.EnvFilesDeclined
	}
	refresh, err := r.host.Projects().PlanEnvRefresh(r.project, b, r.chosen, r.requested, declined)
	if err != nil {
		return err
	}
	if b.State != store.Running {
		r.explainSkipped(b, refresh.Outdated())
		return nil
	}
	report, err := refresh.Apply(ctx, nil)
	if shown := r.show(b, report); err != nil {
		return err
	} else if !shown && len(report.Conflicts) == 0 {
		notify(r.ui, "%s is up to date.", b.Name)
	}
	return r.offerToReplace(ctx, b, refresh, report.Conflicts)
}

// offerToReplace asks about each file that both the box and the host have changed.
func (r envRefresh) offerToReplace(ctx context.Context, b store.Box, refresh *box.EnvRefresh, conflicts []string) error {
	var replace []string
	for _, name := range conflicts {
		question := fmt.Sprintf("Box %s has its own changes in %s. Replace that file with yours, and lose them?", b.Name, text.Line(name))
		yes, err := confirm(ctx, r.ui, question)
		if err != nil && !errors.Is(err, ErrNoAnswer) {
			return err
		}
		if yes {
			replace = append(replace, name)
		} else {
			notify(r.ui, "%s keeps its own %s. `agentbox download env %[1]s` brings it here, and `agentbox init --env` offers to replace it.", b.Name, text.Line(name))
		}
	}
	if len(replace) == 0 {
		return nil
	}
	report, err := refresh.Apply(ctx, replace)
	r.show(b, box.EnvReport{Updated: report.Updated, Restarted: report.Restarted})
	return err
}

// explainSkipped names a box that does not run and is out of date. Waking it could start an agent, or a bill.
func (r envRefresh) explainSkipped(b store.Box, outdated []string) {
	if len(outdated) == 0 || b.State == store.Saved {
		return
	}
	remedy := "Once it runs, `agentbox init --env` refreshes it."
	if b.State == store.Paused || b.State == store.Stopped {
		remedy = "Run `agentbox start " + b.Name + "`, then `agentbox init --env` again."
	}
	notify(r.ui, "%s is %s, so it was not refreshed (%s). %s", b.Name, b.State, text.Some(outdated, 5), remedy)
}

// show tells the user what a refresh did, and reports whether there was anything to tell.
func (r envRefresh) show(b store.Box, report box.EnvReport) bool {
	var parts []string
	for _, part := range []struct {
		format string
		names  []string
	}{
		{format: "added %s", names: report.Added},
		{format: "updated %s", names: report.Updated},
		{format: "removed %s", names: report.Removed},
		{format: "kept %s, which the box has changed", names: report.Edited},
		{format: "restarted %s", names: report.Restarted},
	} {
		if len(part.names) > 0 {
			parts = append(parts, fmt.Sprintf(part.format, text.Some(part.names, 10)))
		}
	}
	if len(parts) > 0 {
		notify(r.ui, "%s: %s.", b.Name, strings.Join(parts, "; "))
	}
	return len(parts) > 0
}
