package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentbox/app/queue"
	"agentbox/internal/store"
	"agentbox/schema"
)

// showTasks shows the loop of a box, or the project's latest, or else the task list as it is on the host.
func (a *console) showTasks(ctx context.Context, reference string, asJSON bool) error {
	b, plan, err := a.findPlan(ctx, reference)
	if err != nil {
		return err
	} else if asJSON {
		return a.printJSON(plan.Steps)
	}
	rows := [][]string{{"ID", "STATUS", "AFTER", "TASK"}}
	for _, step := range plan.Steps {
		rows = append(rows, []string{string(step.ID), step.Status, cmp.Or(strings.Trim(fmt.Sprint(step.DependsOn), "[]"), "-"), step.Subject()})
	}
	if err := a.printTable(rows); err != nil {
		return err
	} else if b.ID == "" {
		a.print("\n%s. `agentbox ralph` starts on the rest.", plan.Tally())
		return nil
	}
	r, err := a.fleet().Report(ctx, b)
	a.print("\n%s, at iteration %d, in box %s: %s.", plan.Tally(), plan.Iterations, b.Name, r.State)
	if setback, _, _ := strings.Cut(plan.Setback, "\n"); setback != "" {
		a.print("The last iteration: %s", setback)
	}
	return err
}

func (a *console) findPlan(ctx context.Context, reference string) (b store.Box, plan *queue.Plan, err error) {
	if reference != "" {
		if b, err = a.find(reference); err == nil {
			plan, err = queue.LoadPlan(a.host.Store, b)
		}
		return b, plan, err
	}
	project, err := a.host.LocateProject(ctx, ".")
	if err != nil {
		return b, nil, err
	}
	if last, found := queue.LastLoop(a.host.Store, project.Root, func(store.Box) bool { return true }); found {
		return a.findPlan(ctx, last.Name)
	}
	keys, err := schema.LoadLoop(project.Root)
	if err == nil {
		plan, err = queue.NewPlan(project.Root, keys.Ralph, "", queue.Limits{})
	}
	return b, plan, err
}
