package schema

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// report collects the problems and notices of one file, and knows where in it each value was written.
type report struct {
	name     string
	problems Problems
	notices  []string
	// locations holds the key and value found at each path, such as services.web.needs[0].
	locations map[string]entry
	// failed holds the paths that have a problem. Each gets only one, since the next would follow from the first.
	failed map[string]bool
}

func (r *report) fail(n *yaml.Node, path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if path != "" {
		message = path + ": " + message
	}
	r.failed[path] = true
	if len(r.problems) == maxProblems {
		message = fmt.Sprintf("stopping after %d problems", maxProblems)
	}
	if len(r.problems) <= maxProblems {
		r.problems = append(r.problems, Problem{File: r.name, Line: max(n.Line, 1), Column: max(n.Column, 1), Message: message})
	}
}

// failAfter reports a problem at the character that follows the given prefix of the file.
func (r *report) failAfter(start, message string) {
	line := start[strings.LastIndexByte(start, '\n')+1:]
	r.problems = append(r.problems, Problem{File: r.name, Line: strings.Count(start, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: message})
}

// expect reports a problem unless ok. wanted describes the expected value.
func (r *report) expect(n *yaml.Node, path string, ok bool, wanted string) bool {
	if ok {
		return true
	}
	found := fmt.Sprintf("%.60q", n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "keys with values"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case isNull(n):
		found = "nothing"
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		found += " in quotes"
	}
	r.fail(n, path, "expected %s, found %s", wanted, found)
	return false
}

// suggest skips the search once the list of problems is full.
func (r *report) suggest(word string, candidates []string) string {
	if len(r.problems) >= maxProblems {
		return ""
	}
	return suggest(word, candidates)
}

func (r *report) locate(path string, e entry) string {
	r.locations[path] = e
	return path
}

func (r *report) has(path string) bool { return r.locations[path].key != nil }

// reject reports a problem with what was decoded at path, unless it has one already.
func (r *report) reject(path, format string, args ...any) {
	e := r.locations[path]
	if e.key == nil || r.failed[path] {
		return
	}
	if !isScalar(e.value) {
		e.value = e.key // A block is easier to find by its name than by its first line.
	}
	r.fail(e.value, path, format, args...)
}
