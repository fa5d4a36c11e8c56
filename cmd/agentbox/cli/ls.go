package cli

import (
	"cmp"
	"context"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
)

func newList(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List this project's boxes",
		Long:    "List this project's boxes. With -g, also ask each cloud for what is left there and belongs to no box.",
		Example: "  agentbox ls -g --json\n  agentbox ls --saved",
		Args:    cobra.NoArgs,
	}
	global := cmd.Flags().BoolP("global", "g", false, "list the boxes of every project")
	saved := cmd.Flags().Bool("saved", false, "list the boxes that destroy has saved instead")
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		if *saved {
			return listSaved(ctx, con, *global, *asJSON)
		}
		reduceGC()
		return con.app.List(ctx, con, *global, func(boxes []app.BoxInfo, elsewhere int) error {
			if *asJSON {
				return con.printJSON(boxes)
			}
			return printBoxes(con, boxes, elsewhere, *global)
		})
	})
	return cmd
}

// reduceGC speeds up a short command that reads every record, which would otherwise spend much of its time collecting garbage.
func reduceGC() { debug.SetGCPercent(800) }

func printBoxes(con *console, boxes []app.BoxInfo, elsewhere int, global bool) error {
	switch {
	case len(boxes) == 0 && elsewhere == 0:
		con.say("No boxes yet. `agentbox claude` makes one.")
		return nil
	case len(boxes) == 0:
		con.say("No boxes in this project. `agentbox ls -g` lists %s elsewhere.", text.Count(elsewhere, "other"))
		return nil
	}
	rows := [][]string{{"#", "NAME", "STATE", "PROVIDER", "AGENT", "AGE", "BRANCH"}}
	if global {
		rows[0] = append(rows[0], "PROJECT")
	}
	for _, v := range boxes {
		row := []string{"-", v.Name, v.State, v.Where(), cmp.Or(v.Agent, "-"), text.Age(v.Created), cmp.Or(v.Branch, "-"), v.Project}
		if v.Index > 0 {
			row[0] = strconv.Itoa(v.Index)
		}
		rows = append(rows, row[:len(rows[0])])
	}
	return con.printTable(rows)
}
