package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/spelling"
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
	best := spelling.Nearest(word, candidates)
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
