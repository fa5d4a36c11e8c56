package app

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
)

// SetBudget limits the tokens that a box may use in all. Zero removes the limit.
func (a *App) SetBudget(ctx context.Context, b store.Box, tokens int64) (Result, error) {
	if err := checkBudget(a.host, b, tokens); err != nil {
		return Result{}, err
	}
	resumed, err := a.Tasks.SetBudget(ctx, b.ID, tokens)
	result := resultf("Box %s may use %d tokens in all.", b.Name, tokens)
	if tokens == 0 {
		result = resultf("Box %s has no budget.", b.Name)
	}
	if resumed {
		result.Notes = []string{"Its agent goes on."}
	}
	return result, err
}

// Tally is one box's calls to one model. Its JSON keys must not change.
type Tally struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Project string `json:"project"`
	store.UsageRow
	Total int64 `json:"total"`
}

// Usage counts the tokens of one box, or of all if reference is empty. It covers destroyed boxes too.
func (r Records) Usage(ui UI, reference string, daily bool) ([]Tally, error) {
	all, unreadable := r.host.Store.Usage.List()
	notifyError(ui, unreadable)
	if reference == "" {
		return sumUsage(all, daily), nil
	}
	b, notFound := r.host.Boxes().Find(workingDir(), reference)
	all = slices.DeleteFunc(all, func(u store.Usage) bool {
		if notFound != nil {
			return !strings.EqualFold(u.Name, reference)
		}
		return u.Box != b.ID
	})
	if len(all) == 0 && notFound != nil {
		return nil, notFound
	}
	return sumUsage(all, daily), nil
}

// sumUsage adds up usage by box and model, and by day too if daily is set.
func sumUsage(all []store.Usage, daily bool) []Tally {
	tallies := []Tally{}
	for _, u := range all {
		indexes := map[store.UsageRow]int{}
		for _, row := range u.Rows {
			if !daily {
				row.Day = ""
			}
			key := store.UsageRow{Day: row.Day, Model: row.Model}
			if _, known := indexes[key]; !known {
				indexes[key] = len(tallies)
				tallies = append(tallies, Tally{ID: u.Box, Name: u.Name, Project: u.Project, UsageRow: key})
			}
			tallies[indexes[key]].Add(row)
		}
	}
	slices.SortStableFunc(tallies, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
	return tallies
}

// Add adds a row's calls and tokens.
func (v *Tally) Add(row store.UsageRow) {
	v.Calls += row.Calls
	v.Tokens = v.Plus(row.Tokens)
	v.Total += row.Total()
}

// Counts formats the numbers as table cells.
func (v Tally) Counts() (cells []string) {
	for _, n := range []int64{v.Calls, v.Input, v.Output, v.CacheRead, v.CacheWrite, v.Total} {
		cells = append(cells, strconv.FormatInt(n, 10))
	}
	return cells
}

// WriteCSV writes tallies for a spreadsheet.
func WriteCSV(w io.Writer, tallies []Tally) error {
	rows := [][]string{{"day", "id", "name", "project", "model", "calls", "input", "output", "cache_read", "cache_write", "total"}}
	for _, v := range tallies {
		rows = append(rows, append([]string{v.Day, v.ID, v.Name, asCell(v.Project), asCell(v.Model)}, v.Counts()...))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// asCell escapes text from a box, so that a spreadsheet does not run it as a formula.
func asCell(s string) string {
	s = text.Line(s)
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}
