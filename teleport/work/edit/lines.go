package edit

import (
	"slices"
	"strings"
	"time"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Beyond these limits the diff is coarser: more of the file counts as one change.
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
	// The library compares runes, so map each distinct line to a rune. Start above the surrogates, which are not valid
	// runes.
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

// Revert removes from now the change from before to after. clean is false if now has altered the changed lines.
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
