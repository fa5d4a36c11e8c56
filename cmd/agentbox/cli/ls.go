package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
)

func newList(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List this project's boxes",
		Long:    "List this project's boxes, and what they wait for you to approve.\nWith -g, also ask each cloud for what is left there and belongs to no box.",
		Example: "  agentbox ls -g --json\n  agentbox ls --saved",
		Args:    cobra.NoArgs,
	})
	global := cmd.Flags().BoolP("global", "g", false, "list the boxes of every project")
	saved := cmd.Flags().Bool("saved", false, "list the boxes that destroy has saved instead")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		if *saved {
			return listSaved(ctx, con, *global)
		}
		reduceGC()
		return con.app.List(ctx, con, *global, func(boxes []app.BoxInfo, elsewhere int) error {
			err := boxesTable(*global, elsewhere).print(con, boxes)
			if err == nil && !con.asJSON {
				printRequests(con, boxes)
			}
			return err
		})
	})
}

// reduceGC speeds up a short command that reads every record, which would otherwise spend much of its time collecting garbage.
func reduceGC() { debug.SetGCPercent(800) }

func boxesTable(global bool, elsewhere int) table[app.BoxInfo] {
	ifEmpty := "No boxes yet. `agentbox claude` makes one."
	if elsewhere > 0 {
		ifEmpty = fmt.Sprintf("No boxes in this project. `agentbox ls -g` lists %s elsewhere.", text.Count(elsewhere, "other"))
	}
	return table[app.BoxInfo]{
		header: withProject(global, "PROJECT", "#", "NAME", "STATE", "PROVIDER", "AGENT", "AGE", "BRANCH"),
		row: func(b app.BoxInfo) []string {
			index := "-"
			if b.Index > 0 {
				index = strconv.Itoa(b.Index)
			}
			return withProject(global, b.Project, index, b.Name, b.State, b.Where(), cmp.Or(b.Agent, "-"), text.Age(b.Created), cmp.Or(b.Branch, "-"))
		},
		ifEmpty: ifEmpty,
	}
}
