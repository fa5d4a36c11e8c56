package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/text"
)

// Problem is one mistake in a file. Line and Column count from 1, and columns count characters.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// String gives one line of plain text, in the form that editors jump to.
func (p Problem) String() string {
	return text.Line(fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message))
}

// Problems is the error for an invalid file: all its mistakes, in the file's order.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// sorted also drops the repeats that come from several aliases of one faulty anchor.
func (p Problems) sorted() Problems {
	slices.SortFunc(p, func(a, b Problem) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(p)
}

// suggest names the candidate that a mistyped word most likely stands for, as the end of a message.
func suggest(word string, candidates []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	typed := []rune(fold.Replace(strings.ToLower(word)))
	if len(typed) > maxName {
		return ""
	}
	best := ""
	least := min(len(typed)/4+2, 4)
	for _, candidate := range candidates {
		if d := distance(typed, []rune(fold.Replace(strings.ToLower(candidate)))); d < least && d < len(typed) {
			best = candidate
			least = d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		// Rotate the three rows, so that the oldest is reused.
		older, old = old, older
		old, row = row, old
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
