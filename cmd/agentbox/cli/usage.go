package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/queue"
	"agentbox/internal/store"
)

func newUsage(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage [box]", Short: "Show the tokens that boxes have used, destroyed ones too",
		Example: "  agentbox usage --daily --csv >tokens.csv", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeBoxes,
	}
	daily := cmd.Flags().Bool("daily", false, "give each day its own rows")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.RunE = runE(con, func(_ context.Context, args []string) error {
		all, err := con.host.Store.AllUsage()
		if err != nil {
			con.say("%v", err)
		}
		if len(args) > 0 {
			b, notFound := con.app.Find(args[0])
			all = slices.DeleteFunc(all, func(u store.Usage) bool {
				return u.Box != b.ID && (notFound == nil || !strings.EqualFold(u.Name, args[0]))
			})
			if len(all) == 0 && notFound != nil {
				return notFound
			}
		}
		switch views := queue.Tallies(all, *daily); {
		case *asJSON:
			return con.printJSON(views)
		case *asCSV:
			return queue.WriteCSV(con.out, views)
		case len(views) == 0:
			con.say("No model calls have been counted.")
			return nil
		default:
			return con.printTable(usageTable(views, *daily))
		}
	})
	return cmd
}

func usageTable(views []queue.Tally, daily bool) [][]string {
	rows := [][]string{{"DAY", "BOX", "MODEL", "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL"}}
	sum := queue.Tally{Name: "(all)"}
	for _, v := range views {
		sum.Add(v.UsageRow)
	}
	for _, v := range append(views, sum) {
		rows = append(rows, append([]string{v.Day, v.Name, v.Model}, v.Counts()...))
	}
	for i := range rows {
		if !daily {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}
