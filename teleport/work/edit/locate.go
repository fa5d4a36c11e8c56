package edit

import (
	"slices"
	"strings"
	"unicode"
)

// Presence says whether a version of a file has one part of an edit.
type Presence int

const (
	// Absent means that the version has the lines from before the edit.
	Absent Presence = iota
	// Intact means that it has the lines from after the edit.
	Intact
	// Altered means that it has different lines at that position.
	Altered
)

// site is the position in a version of one or more adjacent parts of an edit.
type site struct {
	Presence
	// The parts are those from first up to last, and the version's lines those from start up to end.
	first, last int
	start, end  int
	// The same place in the edited file.
	editedStart, editedEnd int
}

// locate finds the parts of an edit in another version of the file. Each of parts is the hunk that reverts one part in
// the edited file. others are the hunks that turn the edited file into that version.
func locate(edited []string, parts, others []hunk, version []string) (sites []site) {
	// offset is how far the hunks so far have moved the lines of the edited file.
	var offset, nextPart, nextOther int
	for nextPart < len(parts) {
		// A group is hunks of either kind that overlap or touch.
		group := site{first: nextPart, editedStart: parts[nextPart].start}
		firstOther := nextOther
		if nextOther < len(others) {
			group.editedStart = min(group.editedStart, others[nextOther].start)
		}
		group.editedEnd = group.editedStart
		group.start = group.editedStart + offset
		for grown := true; grown; {
			switch {
			case nextPart < len(parts) && parts[nextPart].start <= group.editedEnd:
				group.editedEnd = max(group.editedEnd, parts[nextPart].end)
				nextPart++
			case nextOther < len(others) && others[nextOther].start <= group.editedEnd:
				group.editedEnd = max(group.editedEnd, others[nextOther].end)
				offset += others[nextOther].growth()
				nextOther++
			default:
				grown = false
			}
		}
		group.last = nextPart
		group.end = group.editedEnd + offset
		if group.first < group.last {
			sites = append(sites, group.classify(edited, parts, others[firstOther:nextOther], version)...)
		}
	}
	return sites
}

// classify decides the Presence of a group's parts. Each intact part gets its own site.
func (group site) classify(edited []string, parts, others []hunk, version []string) []site {
	if slices.Equal(version[group.start:group.end], patch(edited, group.editedStart, group.editedEnd, parts[group.first:group.last])) {
		group.Presence = Absent
		return []site{group}
	}
	var sites []site
	for i := group.first; i < group.last; i++ {
		part := parts[i]
		start, found := group.find(edited, part, others, version)
		if !found || len(sites) > 0 && start < sites[len(sites)-1].end {
			group.Presence = Altered
			return []site{group}
		}
		sites = append(sites, site{
			Presence: Intact, first: i, last: i + 1,
			start: start, end: start + part.end - part.start,
			editedStart: part.start, editedEnd: part.end,
		})
	}
	return sites
}

// find returns where the version has a part's lines, if it has them all and in one piece.
func (group site) find(edited []string, part hunk, others []hunk, version []string) (start int, found bool) {
	start = group.start + part.start - group.editedStart
	slack := 0
	for _, other := range others {
		inside := other.start < part.end && part.start < other.end
		switch {
		case inside && other.start < other.end, part.start == part.end && sharesLine(part.lines, other.lines):
			return 0, false
		case inside:
			// Lines that were added beside the part may look as if added inside it.
			slack += other.growth()
		case other.end <= part.start:
			start += other.growth()
		}
	}
	lines := edited[part.start:part.end]
	for _, at := range []int{start, start + slack} {
		if slices.Equal(version[at:at+len(lines)], lines) {
			return at, true
		}
	}
	return 0, false
}

// sharesLine reports whether a and b have a line in common that has a letter or a digit.
func sharesLine(a, b []string) bool {
	inA := map[string]bool{}
	for _, line := range a {
		inA[line] = strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	}
	return slices.ContainsFunc(b, func(line string) bool { return inA[line] })
}
