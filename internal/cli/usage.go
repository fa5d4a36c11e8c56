package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/fleet"
	"agentbox/internal/store"
)

func newUsage(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage [box]", Short: "Show the tokens that boxes have used, destroyed ones too",
		Example: "  agentbox usage --daily --csv >tokens.csv", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeBoxes,
	}
	daily, asCSV, asJSON := cmd.Flags().Bool("daily", false, "give each day its own rows"), cmd.Flags().Bool("csv", false, "print CSV"), jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.RunE = app.run(func(_ context.Context, args []string) error {
		all, err := app.host.Store.AllUsage()
		if err != nil {
			app.say("%v", err)
		}
		if len(args) > 0 {
			b, notFound := app.find(args[0])
			all = slices.DeleteFunc(all, func(u store.Usage) bool {
				return u.Box != b.ID && (notFound == nil || !strings.EqualFold(u.Name, args[0]))
			})
			if len(all) == 0 && notFound != nil {
				return notFound
			}
		}
		switch views := fleet.Tallies(all, *daily); {
		case *asJSON:
			return app.printJSON(views)
		case *asCSV:
			return fleet.WriteCSV(app.out, views)
		case len(views) == 0:
			app.say("No model calls have been counted.")
			return nil
		default:
			return app.printTable(usageTable(views, *daily))
		}
	})
	return cmd
}

func usageTable(views []fleet.Tally, daily bool) [][]string {
	rows := [][]string{{"DAY", "BOX", "MODEL", "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL"}}
	sum := fleet.Tally{Name: "(all)"}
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

func newBudget(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "budget BOX TOKENS|none", Short: "Set how many tokens a box may use in all",
		Example: "  agentbox budget fix-login 2m", Args: cobra.ExactArgs(2), ValidArgsFunction: completeBoxes,
		RunE: app.run(func(ctx context.Context, args []string) error {
			var tokens tokenCount
			if err := tokens.Set(args[1]); err != nil {
				return usageError{err}
			}
			b, err := app.find(args[0])
			if err != nil {
				return err
			} else if tokens > 0 && b.Agent != nil && b.Agent.DirectModel {
				return errUncounted
			}
			resumed, err := app.fleet().SetBudget(ctx, b.ID, int64(tokens))
			if err != nil {
				return err
			}
			said := fmt.Sprintf("Box %s may use %d tokens in all.", b.Name, tokens)
			if tokens == 0 {
				said = fmt.Sprintf("Box %s has no budget.", b.Name)
			}
			if resumed {
				said += " Its agent goes on."
			}
			app.say("%s", said)
			return nil
		}),
	}
}

var errUncounted = usagef("a budget cannot hold for an agent that calls its model itself, since the relay does not see its tokens")
