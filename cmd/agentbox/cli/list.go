package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/store"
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
			return con.listSaved(ctx, *global, *asJSON)
		}
		return con.list(ctx, *global, *asJSON)
	})
	return cmd
}

// collectLess is for a command that reads every record, which would spend much of its short life collecting garbage.
func collectLess() { debug.SetGCPercent(800) }

func (con *console) list(ctx context.Context, global, asJSON bool) error {
	collectLess()
	all, unreadable := con.host.List(ctx, workingDir())
	if unreadable != nil {
		con.say("%v", unreadable)
	}
	if err := con.app.Tasks.Resume(ctx, all); err != nil {
		con.say("%v", err)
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
	con.host.Observe(ctx, boxes)
	views := make([]boxView, len(boxes))
	for i, b := range boxes {
		views[i] = describe(b)
		views[i].Index = indexes[b.ID]
	}

	defer con.warnOfBills(ctx, boxes, global)

	switch {
	case asJSON:
		return con.printJSON(views)
	case len(all) == 0:
		con.say("No boxes yet. `agentbox claude` makes one.")
		return nil
	case len(boxes) == 0:
		con.say("No boxes in this project. `agentbox ls -g` lists %s elsewhere.", text.Count(len(all), "other"))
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
	return con.printTable(rows)
}

// warnOfBills names what may cost money and is of no use. It asks the clouds only for a global list.
func (con *console) warnOfBills(ctx context.Context, boxes []store.Box, global bool) {
	if err := con.host.Store.UnreadableCheckpoints(); err != nil {
		con.say("%v", err)
	}
	var left []string
	for _, b := range boxes {
		if b.State == box.Failed && con.host.Rents(ctx, b.Provider) {
			left = append(left, fmt.Sprintf("box %s, on %s, whose create never finished", b.Name, b.Provider))
		}
	}
	if global {
		for _, orphan := range con.host.Unlisted(ctx) {
			left = append(left, fmt.Sprintf("%s %s, %s", orphan.Kind, orphan.Name, orphan.Detail))
		}
	} else {
		checkpoints, _ := con.host.Store.Checkpoints() // What cannot be read has been named.
		for _, c := range checkpoints {
			if !c.Ready && !con.host.Store.Busy(c.Box, store.Lifecycle) && con.host.Rents(ctx, c.Provider) {
				left = append(left, fmt.Sprintf("checkpoint %s, on %s, which was never finished", c.Name, c.Provider))
			}
		}
	}
	if len(left) > 0 {
		con.say("This may be billing, and `agentbox prune` removes it:\n  %s", strings.Join(left, "\n  "))
	}
}
