package work

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"agentbox/internal/git"
)

// maxText bounds a file that is compared or merged line by line. A larger one changes as a whole.
const maxText = 16 << 20

// texts reads and merges the versions of files. Its methods are used in long chains of comparisons,
// so the first failure is kept in err, and the caller checks it before it uses any result.
type texts struct {
	ctx    context.Context
	runner git.Repo
	blobs  *git.Blobs
	// missing holds the ids of blobs that are known to be gone.
	missing map[string]bool
	err     error
}

func (t *texts) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// read returns false for anything but a text file.
func (t *texts) read(v git.Version) (content []byte, isText bool) {
	if !v.Regular() || t.missing[v.ID] || t.err != nil {
		return nil, false
	}
	content, err := t.blobs.Read(t.ctx, v.ID, maxText)
	if err != nil && !errors.Is(err, git.ErrTooLarge) {
		t.fail(err)
	}
	return content, err == nil && !bytes.Contains(content, []byte{0})
}

// merge makes the change from ancestor to theirs in ours, as git does.
func (t *texts) merge(ancestor, ours, theirs git.Version) (merged git.Version, clean bool) {
	switch {
	case ours == ancestor:
		return theirs, true
	case theirs == ancestor, theirs == ours:
		return ours, true
	case !ancestor.Regular() || !ours.Regular() || !theirs.Regular():
		return ours, false
	}
	merged = ours
	if theirs.Mode != ancestor.Mode {
		merged.Mode = theirs.Mode
	}
	switch {
	case ours.ID == ancestor.ID:
		merged.ID = theirs.ID
		return merged, true
	case theirs.ID == ancestor.ID, theirs.ID == ours.ID:
		return merged, true
	}
	var contents [3][]byte
	for i, v := range []git.Version{ours, ancestor, theirs} {
		if contents[i], clean = t.read(v); !clean {
			return ours, false
		}
	}
	content, clean, err := git.MergeText(t.ctx, t.runner, contents[0], contents[1], contents[2])
	if !clean {
		t.fail(err)
		return ours, false
	}
	merged.ID = t.blobs.Add(content)
	return merged, true
}

// edit is one change of a file, such as the user's uncommitted one, which other versions of the file
// may have in whole or in part. Its parts are the change of mode and each run of changed lines.
// A change to anything but text has one part.
type edit struct {
	*texts
	before, after git.Version

	// Until it is needed, no blob is read. Then edited is after's lines, and each of parts takes one part back.
	divided bool
	edited  []string
	parts   []hunk
}

func (t *texts) edit(before, after git.Version) *edit {
	return &edit{texts: t, before: before, after: after}
}

// The lines of a version start with its mode, and with a line that keeps that apart from its content.
const headerLines = 2

func (e *edit) linesOf(v git.Version) (lines []string, isText bool) {
	if !v.Exists() && !e.before.Exists() {
		return []string{e.after.Mode, ""}, true
	}
	content, isText := e.read(v)
	return append([]string{v.Mode, ""}, splitLines(content)...), isText
}

func (e *edit) versionOf(lines []string) git.Version {
	if len(lines) == headerLines && !e.before.Exists() {
		return git.Version{}
	}
	return git.Version{Mode: lines[0], ID: e.blobs.Add([]byte(strings.Join(lines[headerLines:], "")))}
}

func diffVersions(a, b []string) (hunks []hunk) {
	if a[0] != b[0] {
		hunks = append(hunks, hunk{start: 0, end: 1, lines: b[:1]})
	}
	for _, h := range diffLines(a[headerLines:], b[headerLines:]) {
		hunks = append(hunks, hunk{start: h.start + headerLines, end: h.end + headerLines, lines: h.lines})
	}
	return hunks
}

func (e *edit) divide() {
	if e.divided {
		return
	}
	e.divided = true
	after, afterIsText := e.linesOf(e.after)
	before, beforeIsText := e.linesOf(e.before)
	if afterIsText && beforeIsText {
		e.edited = after
		e.parts = diffVersions(after, before)
	}
}

// trace is what one version has of each part of an edit.
type trace struct {
	*edit
	version  git.Version
	presence []presence
	// lines and sites are empty unless both the edit and the version are text.
	lines []string
	sites []site
}

func (e *edit) in(v git.Version) trace {
	e.divide()
	t := trace{edit: e, version: v, presence: make([]presence, max(1, len(e.parts)))}
	whole := altered
	switch v {
	case e.after:
		whole = intact
	case e.before:
		whole = absent
	}
	for i := range t.presence {
		t.presence[i] = whole
	}
	if len(e.parts) == 0 {
		return t
	}
	if lines, isText := e.linesOf(v); isText {
		t.lines = lines
		t.sites = locate(e.edited, e.parts, diffVersions(e.edited, lines), lines)
	}
	for _, s := range t.sites {
		for i := s.first; i < s.last; i++ {
			t.presence[i] = s.presence
		}
	}
	return t
}

// has reports whether any part is as asked.
func (t trace) has(holds func(part int) bool) bool {
	for i := range t.presence {
		if holds(i) {
			return true
		}
	}
	return false
}

// without returns the version with the chosen parts taken back, of those that are intact.
func (t trace) without(chosen func(part int) bool) git.Version {
	if t.sites == nil && t.presence[0] == intact && chosen(0) {
		return t.before
	}
	var changes []hunk
	for _, s := range t.sites {
		if s.presence == intact && chosen(s.first) {
			changes = append(changes, hunk{start: s.start, end: s.end, lines: t.parts[s.first].lines})
		}
	}
	return t.patched(changes)
}

// with returns the version with the chosen parts made, of those that are absent.
func (t trace) with(chosen func(part int) bool) git.Version {
	if t.sites == nil && t.presence[0] == absent && chosen(0) {
		return t.after
	}
	var changes []hunk
	for _, s := range t.sites {
		if s.presence != absent {
			continue
		}
		var leftOut []hunk
		for i := s.first; i < s.last; i++ {
			if !chosen(i) {
				leftOut = append(leftOut, t.parts[i])
			}
		}
		if len(leftOut) < s.last-s.first {
			changes = append(changes, hunk{start: s.start, end: s.end, lines: patch(t.edited, s.editedStart, s.editedEnd, leftOut)})
		}
	}
	return t.patched(changes)
}

func (t trace) patched(changes []hunk) git.Version {
	if len(changes) == 0 {
		return t.version
	}
	return t.versionOf(patch(t.lines, 0, len(t.lines), changes))
}

// sameAt reports whether two versions have the same lines in the place of a part.
func (t trace) sameAt(other trace, part int) bool {
	if t.sites == nil || other.sites == nil {
		return t.version == other.version
	}
	return slices.Equal(t.linesAt(part), other.linesAt(part))
}

func (t trace) linesAt(part int) []string {
	i, _ := slices.BinarySearchFunc(t.sites, part+1, func(s site, last int) int { return s.last - last })
	return t.lines[t.sites[i].start:t.sites[i].end]
}

// isLost reports whether a has a part of the edit intact that is absent from b.
func (e *edit) isLost(a, b git.Version) bool {
	if a == e.after && b == e.before {
		return a != b
	}
	inA := e.in(a)
	inB := e.in(b)
	return inA.has(func(part int) bool { return inA.presence[part] == intact && inB.presence[part] == absent })
}

// carry returns target with the parts of the edit that source has intact, and with those that source
// has altered if alsoAltered says so.
func (e *edit) carry(source, target git.Version, alsoAltered func(part int) bool) git.Version {
	switch {
	case source == e.before, target == e.after, source == target:
		return target
	case source == e.after && target == e.before:
		return e.after
	}
	from := e.in(source)
	to := e.in(target)
	carried := to.with(func(i int) bool { return from.presence[i] == intact || from.presence[i] == altered && alsoAltered(i) })

	// Where target has lines of its own in a part's place, only source tells which come first.
	withoutThose := from.without(func(i int) bool { return to.presence[i] == altered })
	carried, _ = e.merge(withoutThose, carried, source) // Those that conflict stay out.
	return carried
}

func always(int) bool { return true }
func never(int) bool  { return false }
