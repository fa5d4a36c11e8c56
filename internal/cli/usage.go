package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
	"agentbox/internal/text"
)

// usageView is one box's calls to one model. Its JSON keys are a promise.
type usageView struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Project string `json:"project"`
	store.UsageRow
	Total int64 `json:"total"`
}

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
		switch views := describeUsage(all, *daily); {
		case *asJSON:
			return app.printJSON(views)
		case *asCSV:
			return csv.NewWriter(app.out).WriteAll(usageCSV(views))
		case len(views) == 0:
			app.say("No model calls have been counted.")
			return nil
		default:
			return app.printTable(usageTable(views, *daily))
		}
	})
	return cmd
}

func describeUsage(all []store.Usage, daily bool) []usageView {
	views := []usageView{}
	for _, u := range all {
		places := map[[2]string]int{}
		for _, row := range u.Rows {
			if !daily {
				row.Day = ""
			}
			i, known := places[[2]string{row.Day, row.Model}]
			if !known {
				i, places[[2]string{row.Day, row.Model}] = len(views), len(views)
				views = append(views, usageView{ID: u.Box, Name: u.Name, Project: u.Project, UsageRow: store.UsageRow{Day: row.Day, Model: row.Model}})
			}
			views[i].add(row)
		}
	}
	slices.SortStableFunc(views, func(a, b usageView) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
	return views
}

func (v *usageView) add(row store.UsageRow) {
	v.Calls, v.Tokens, v.Total = v.Calls+row.Calls, v.Plus(row.Tokens), v.Total+row.Total()
}

func (v usageView) counts() (cells []string) {
	for _, n := range []int64{v.Calls, v.Input, v.Output, v.CacheRead, v.CacheWrite, v.Total} {
		cells = append(cells, strconv.FormatInt(n, 10))
	}
	return cells
}

func usageTable(views []usageView, daily bool) [][]string {
	rows := [][]string{{"DAY", "BOX", "MODEL", "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL"}}
	sum := usageView{Name: "(all)"}
	for _, v := range views {
		sum.add(v.UsageRow)
	}
	for _, v := range append(views, sum) {
		rows = append(rows, append([]string{v.Day, v.Name, v.Model}, v.counts()...))
	}
	for i := range rows {
		if !daily {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}

func usageCSV(views []usageView) [][]string {
	rows := [][]string{{"day", "id", "name", "project", "model", "calls", "input", "output", "cache_read", "cache_write", "total"}}
	for _, v := range views {
		rows = append(rows, append([]string{v.Day, v.ID, v.Name, asCell(v.Project), asCell(v.Model)}, v.counts()...))
	}
	return rows
}

// asCell keeps a spreadsheet from taking a box's text for a formula.
func asCell(s string) string {
	if s = text.Line(s); strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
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
