package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// showTasks shows the loop of a box, or the project's latest, or else the task list as it is on the host.
func showTasks(ctx context.Context, con *console, reference string) error {
	b, plan, err := con.app.FindLoop(ctx, reference)
	if err != nil {
		return err
	} else if con.asJSON {
		return con.printJSON(plan.Steps)
	}
	rows := [][]string{{"ID", "STATUS", "AFTER", "TASK"}}
	for _, step := range plan.Steps {
		rows = append(rows, []string{string(step.ID), step.Status, cmp.Or(strings.Trim(fmt.Sprint(step.DependsOn), "[]"), "-"), step.Subject()})
	}
	if err := con.printTable(rows); err != nil {
		return err
	} else if b.ID == "" {
		con.print("\n%s. `agentbox ralph` starts on the rest.", plan.Summary())
		return nil
	}
	r, err := con.app.Tasks.Report(ctx, b)
	con.print("\n%s, at iteration %d, in box %s: %s.", plan.Summary(), plan.Iterations, b.Name, r.State)
	if failure, _, _ := strings.Cut(plan.LastFailure, "\n"); failure != "" {
		con.print("The last iteration: %s", failure)
	}
	return err
}
