package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
)

func newUsage(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use: "usage [box]", Short: "Show the tokens that boxes have used, destroyed ones too",
		Example: "  agentbox usage --daily --csv >tokens.csv",
	})
	daily := cmd.Flags().Bool("daily", false, "give each day its own rows")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return onReference(con, cmd, func(_ context.Context, reference string) error {
		tallies, err := con.app.Records.Usage(con, reference, *daily)
		switch {
		case err != nil:
			return err
		case *asCSV:
			return app.WriteCSV(con.out, tallies)
		case len(tallies) > 0 && !con.asJSON:
			tallies = append(tallies, sumOf(tallies))
		}
		return usageTable(*daily).print(con, tallies)
	})
}

func sumOf(tallies []app.Tally) app.Tally {
	sum := app.Tally{Name: "(all)"}
	for _, tally := range tallies {
		sum.Add(tally.UsageRow)
	}
	return sum
}

func usageTable(daily bool) table[app.Tally] {
	firstColumn := 1
	if daily {
		firstColumn = 0
	}
	return table[app.Tally]{
		header: []string{"DAY", "BOX", "MODEL", "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL"}[firstColumn:],
		row: func(t app.Tally) []string {
			return append([]string{t.Day, t.Name, t.Model}, t.Counts()...)[firstColumn:]
		},
		ifEmpty: "No model calls have been counted.",
	}
}
