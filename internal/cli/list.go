package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/text"
)

func newList(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List this project's boxes",
		Example: "  agentbox ls -g --json",
		Args:    cobra.NoArgs,
	}
	global := cmd.Flags().BoolP("global", "g", false, "list the boxes of every project")
	asJSON := jsonFlag(cmd)
	cmd.RunE = app.run(func(ctx context.Context, _ []string) error { return app.list(ctx, *global, *asJSON) })
	return cmd
}

func (a *app) list(ctx context.Context, global, asJSON bool) error {
	all, unreadable := a.host.Store.List()
	if unreadable != nil {
		a.say("%v", unreadable)
	}
	boxes := box.InProject(all, workingDir())
	// An index picks a box only in its own project, so only those have one.
	indexes := map[string]int{}
	for i, b := range boxes {
		indexes[b.ID] = i + 1
	}
	if global {
		boxes = all
	}
	a.host.Observe(ctx, boxes)
	views := make([]boxView, len(boxes))
	for i, b := range boxes {
		views[i] = describe(b)
		views[i].Index = indexes[b.ID]
	}

	switch {
	case asJSON:
		return a.printJSON(views)
	case len(all) == 0:
		a.say("No boxes yet. `agentbox claude` makes one.")
		return nil
	case len(boxes) == 0:
		a.say("No boxes in this project. `agentbox ls -g` lists %s elsewhere.", text.Count(len(all), "other"))
		return nil
	}
	rows := [][]string{{"#", "NAME", "STATE", "PROVIDER", "AGENT", "AGE", "BRANCH"}}
	if global {
		rows[0] = append(rows[0], "PROJECT")
	}
	for _, v := range views {
		row := []string{"-", v.Name, v.State, v.where(), cmp.Or(v.Agent, "-"), age(v.Created), cmp.Or(v.Branch, "-"), v.Project}
		if v.Index > 0 {
			row[0] = strconv.Itoa(v.Index)
		}
		rows = append(rows, row[:len(rows[0])])
	}
	return a.printTable(rows)
}
