package git

import (
	"context"
	"strings"
)

// Change is one record of `git status --porcelain=v2`.
type Change string

// Status lists the changed and untracked files. It ignores changes inside submodules.
func Status(ctx context.Context, r Repo) ([]Change, error) {
	out, err := r.Pipe(ctx, nil, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
	var changes []Change
	for _, record := range Split(out, 0) {
		if !strings.HasPrefix(record, "#") {
			changes = append(changes, Change(record))
		}
	}
	return changes, err
}

// Untracked is true of a file that is not in the index.
func (c Change) Untracked() bool { return c[0] == '?' }

// Unmerged is true of a file with a conflict.
func (c Change) Unmerged() bool { return c[0] == 'u' }

// Staged is the first letter of a tracked file's status: '.' for no change.
func (c Change) Staged() byte { return c[2] }

// Unstaged is the second letter of a tracked file's status.
func (c Change) Unstaged() byte { return c[3] }

var fieldCounts = map[byte]int{'?': 2, '1': 9, 'u': 11}

func (c Change) fields() []string { return strings.SplitN(string(c), " ", fieldCounts[c[0]]) }

// WellFormed validates a record that did not come straight from git. The other methods assume a valid record.
func (c Change) WellFormed() bool {
	return len(c) > 2 && fieldCounts[c[0]] > 0 && len(c.fields()) == fieldCounts[c[0]]
}

// Edited reports whether the file's content, and nothing else about it, differs from the index.
// The empty change is that of a clean file.
func (c Change) Edited() bool {
	return c != "" && c[0] == '1' && c.Unstaged() == 'M' && c.fields()[4] == c.fields()[5]
}

// WithoutEdit is the change as it would be if the file's content were that of the index.
func (c Change) WithoutEdit() Change {
	if !c.Edited() {
		return c
	} else if c.Staged() == '.' {
		return ""
	}
	return c[:3] + "." + c[4:]
}

// Path ends in a slash for a repository that is not tracked.
func (c Change) Path() string {
	fields := c.fields()
	return fields[len(fields)-1]
}

// InIndex is the staged version of a tracked file that has no conflict.
func (c Change) InIndex() Version {
	fields := c.fields()
	return versionOf(fields[4], fields[7])
}

// Blobs are the file's versions in HEAD and in the index, or the sides of its conflict.
func (c Change) Blobs() []string { return c.versions(false) }

// Commits is like Blobs, for a submodule.
func (c Change) Commits() []string { return c.versions(true) }

func (c Change) versions(gitlinks bool) []string {
	var modes, ids []string
	switch fields := c.fields(); {
	case c.Unmerged():
		modes = fields[3:6]
		ids = fields[7:10]
	case !c.Untracked():
		modes = fields[3:5]
		ids = fields[6:8]
	}
	var versions []string
	for i, id := range ids {
		if (modes[i] == ModeGitlink) == gitlinks && !IsZero(id) {
			versions = append(versions, id)
		}
	}
	return versions
}
