package queue

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Tally is one box's calls to one model. Its JSON keys are a promise.
type Tally struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Project string `json:"project"`
	store.UsageRow
	Total int64 `json:"total"`
}

// Tallies sums up usage by box and model, and by day too if daily is set.
func Tallies(all []store.Usage, daily bool) []Tally {
	tallies := []Tally{}
	for _, u := range all {
		places := map[[2]string]int{}
		for _, row := range u.Rows {
			if !daily {
				row.Day = ""
			}
			i, known := places[[2]string{row.Day, row.Model}]
			if !known {
				i, places[[2]string{row.Day, row.Model}] = len(tallies), len(tallies)
				tallies = append(tallies, Tally{ID: u.Box, Name: u.Name, Project: u.Project, UsageRow: store.UsageRow{Day: row.Day, Model: row.Model}})
			}
			tallies[i].Add(row)
		}
	}
	slices.SortStableFunc(tallies, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
	return tallies
}

// Add counts a row in.
func (v *Tally) Add(row store.UsageRow) {
	v.Calls, v.Tokens, v.Total = v.Calls+row.Calls, v.Plus(row.Tokens), v.Total+row.Total()
}

// Counts are the numbers as the cells of a row.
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

// asCell keeps a spreadsheet from taking a box's text for a formula.
func asCell(s string) string {
	s = text.Line(s)
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}
