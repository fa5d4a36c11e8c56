package work

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Past these limits a comparison of lines is coarser: more of a file counts as one change.
const (
	maxDistinctLines = 1_000_000
	maxDiffTime      = 2 * time.Second
)

// hunk replaces the lines from start up to end.
type hunk struct {
	start, end int
	lines      []string
}

func (h hunk) growth() int { return len(h.lines) - (h.end - h.start) }

// diffLines returns the hunks that turn a into b, in order.
func diffLines(a, b []string) []hunk {
	// The library compares runes, so each distinct line gets one. Those below firstRune include the surrogates.
	const firstRune = 0xe000
	runes := map[string]rune{}
	encode := func(lines []string) []rune {
		encoded := make([]rune, len(lines))
		for i, line := range lines {
			if runes[line] == 0 {
				runes[line] = rune(firstRune + len(runes))
			}
			encoded[i] = runes[line]
		}
		return encoded
	}
	encodedA := encode(a)
	encodedB := encode(b)
	if len(runes) > maxDistinctLines {
		return []hunk{{start: 0, end: len(a), lines: b}}
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = maxDiffTime

	var hunks []hunk
	var inA, inB int
	for _, piece := range differ.DiffMainRunes(encodedA, encodedB, false) {
		length := len([]rune(piece.Text))
		if piece.Type == diffmatchpatch.DiffEqual {
			inA += length
			inB += length
			continue
		}
		if len(hunks) == 0 || hunks[len(hunks)-1].end != inA {
			hunks = append(hunks, hunk{start: inA, end: inA})
		}
		last := &hunks[len(hunks)-1]
		if piece.Type == diffmatchpatch.DiffDelete {
			inA += length
			last.end = inA
		} else {
			last.lines = append(last.lines, b[inB:inB+length]...)
			inB += length
		}
	}
	slideDown(a, hunks)
	return hunks
}

// slideDown moves each hunk that only adds or only removes as far down as gives the same result,
// so that two comparisons put the same change in the same place.
func slideDown(a []string, hunks []hunk) {
	limit := len(a)
	for i := range slices.Backward(hunks) {
		h := &hunks[i]
		for h.end < limit && h.canSlide(a) {
			if len(h.lines) > 0 {
				h.lines = append(h.lines[1:], a[h.end])
			}
			h.start++
			h.end++
		}
		limit = h.start
	}
}

func (h hunk) canSlide(a []string) bool {
	if len(h.lines) == 0 {
		return a[h.start] == a[h.end]
	}
	return h.start == h.end && h.lines[0] == a[h.end]
}

// patch returns lines[start:end] with the hunks applied. They lie within that range.
func patch(lines []string, start, end int, hunks []hunk) []string {
	var patched []string
	for _, h := range hunks {
		patched = append(patched, lines[start:h.start]...)
		patched = append(patched, h.lines...)
		start = h.end
	}
	return append(patched, lines[start:end]...)
}

// Presence is what a version of a file has of one part of an edit.
type Presence int

const (
	// absent: it has the lines from before the edit.
	Absent Presence = iota
	// intact: it has the lines from after the edit.
	Intact
	// altered: it has other lines in their place.
	Altered
)

// site is where some neighbouring parts of an edit are in a version.
type site struct {
	Presence
	// The parts are those from first up to last, and the version's lines those from start up to end.
	first, last int
	start, end  int
	// The same place in the edited file.
	editedStart, editedEnd int
}

// locate finds the parts of an edit in another version of the file. Each part is the hunk that takes it
// back in the edited file. Others are the hunks from the edited file to that version.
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

// classify says what has become of a group's parts. Intact ones get a site each.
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
		sites = append(sites, site{Presence: Intact, first: i, last: i + 1, start: start, end: start + part.end - part.start, editedStart: part.start, editedEnd: part.end})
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

// Revert returns now without the edit from before to after, unless now has altered the edit's lines.
func Revert(before, after, now []byte) (_ []byte, clean bool) {
	edited := splitLines(after)
	version := splitLines(now)
	parts := diffLines(edited, splitLines(before))
	var reverts []hunk
	for _, s := range locate(edited, parts, diffLines(edited, version), version) {
		if s.Presence == Altered {
			return nil, false
		}
		if s.Presence == Intact {
			reverts = append(reverts, hunk{start: s.start, end: s.end, lines: parts[s.first].lines})
		}
	}
	return []byte(strings.Join(patch(version, 0, len(version), reverts), "")), true
}

func splitLines(content []byte) []string { return slices.Collect(strings.Lines(string(content))) }
