package cli

import (
	"context"

	"agentbox/app"

	"github.com/spf13/cobra"
)

func newUsage(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage [box]", Short: "Show the tokens that boxes have used, destroyed ones too",
		Example: "  agentbox usage --daily --csv >tokens.csv",
	}
	daily := cmd.Flags().Bool("daily", false, "give each day its own rows")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return onReference(con, cmd, func(_ context.Context, reference string) error {
		tallies, err := con.app.Records.Usage(con, reference, *daily)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return con.printJSON(tallies)
		case *asCSV:
			return app.WriteCSV(con.out, tallies)
		case len(tallies) == 0:
			con.say("No model calls have been counted.")
			return nil
		default:
			return con.printTable(usageTable(tallies, *daily))
		}
	})
}

func usageTable(tallies []app.Tally, daily bool) [][]string {
	rows := [][]string{{"DAY", "BOX", "MODEL", "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL"}}
	sum := app.Tally{Name: "(all)"}
	for _, v := range tallies {
		sum.Add(v.UsageRow)
	}
	for _, v := range append(tallies, sum) {
		rows = append(rows, append([]string{v.Day, v.Name, v.Model}, v.Counts()...))
	}
	for i := range rows {
		if !daily {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}
