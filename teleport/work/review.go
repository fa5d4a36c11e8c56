package work

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
)

// Review shows everything that a merge, an apply or a push of a Result would include. It is valid until the Result is
// closed.
type Review struct {
	// State is the Result's state, which an action passes to CheckState.
	State string
	// Notes are what the user should know before they read the changes.
	Notes []string
	// Changes are the agent's own changes. Parts holds the other kinds, if they have any files.
	Changes Part
	Parts   []Part
}

// Part is a group of changes of one kind.
type Part struct {
	// Kind is empty for the agent's changes, and otherwise "teleported" or "committed".
	Kind  string
	Label string
	// Names lists the files, by their paths in the project.
	Names []string

	diffs []treeDiff
}

// maxNamed bounds the files that a note names.
const maxNamed = 10

// Review shows what the host lacks, or with sinceStart all that has changed since the teleport.
func (res *Result) Review(ctx context.Context, sinceStart bool) (Review, error) {
	review := Review{Notes: slices.Clone(res.Notices)}
	teleported := Part{Kind: "teleported", Label: "Your own uncommitted work, which the box's commits contain"}
	committed := Part{Kind: "committed", Label: "In the box's commits, and changed again in its files"}
	for _, r := range res.Repos {
		err := r.compare(ctx, sinceStart, func(c *comparison) error {
			if sinceStart && r.Base != "" {
				review.Changes.diffs = append(review.Changes.diffs, treeDiff{repo: r, from: r.Base, to: r.Work})
			} else {
				review.Changes.add(c, reviewStart(c), c.work, r.Work)
			}
			userWork := c.committedUserWork()
			teleported.add(c, c.shared, userWork, "")
			committed.add(c, c.sharedWithBoxHead, changedSinceCommit(c), "")
			review.Notes = append(review.Notes, reviewNotes(c, userWork)...)
			return nil
		})
		if err != nil {
			return review, err
		}
	}
	for _, part := range []Part{teleported, committed} {
		if len(part.Names) > 0 {
			review.Parts = append(review.Parts, part)
		}
	}
	var err error
	review.State, err = res.State(ctx)
	return review, err
}

// add appends the difference between two trees. toID is the id of the second, or "" if it is not in git yet.
func (p *Part) add(c *comparison, from, to tree, toID string) {
	names := from.diff(to)
	if len(names) == 0 {
		return
	}
	if toID == "" {
		toID = c.treeish(to)
	}
	p.Names = append(p.Names, c.repo.inProject(names)...)
	p.diffs = append(p.diffs, treeDiff{repo: c.repo, from: c.treeish(from), to: toID})
}

// reviewStart is the tree that the review diffs against. It hides the files that only seem deleted, and the submodules
// whose own changes are shown.
func reviewStart(c *comparison) tree {
	start := c.start.clone()
	for _, name := range c.start.diff(c.work) {
		if c.isIgnoredOrStashed(name) || c.start.at(name).Exists() && c.isShownInside(name) {
			start.set(name, c.work.at(name))
		}
	}
	return start
}

// isShownInside reports whether a submodule's pointer moved by exactly the commits that the submodule's own review
// shows. If it moved back, or to commits that the host has, only the pointer shows the change.
func (c *comparison) isShownInside(name string) (shown bool) {
	to := c.work.at(name)
	inner := c.repo.result.Repo(path.Join(c.repo.Path, name))
	if to.Mode != git.ModeGitlink || inner == nil || inner.Head != to.ID {
		return false
	}
	c.Fail(inner.compare(c.ctx, false, func(inside *comparison) error {
		shown = inside.root == c.start.at(name).ID
		return nil
	}))
	return shown
}

// changedSinceCommit is sharedWithBoxHead plus the changes in the box's HEAD that its files no longer have. A merge or a
// push would still include them.
func changedSinceCommit(c *comparison) tree {
	t := c.sharedWithBoxHead.clone()
	for _, name := range c.head.diff(c.work) {
		shared := c.sharedWithBoxHead.at(name)
		committed := c.head.at(name)
		if slices.Contains(c.committedVersions(name), committed) && committed != shared {
			e := c.Edit(shared, committed)
			work := e.In(c.work.at(name))
			t.set(name, e.In(committed).Without(func(part int) bool { return work.Parts[part] == edit.Intact }))
		}
	}
	return t
}

// Write writes the whole review for a person to read: the warnings, the agent's changes, and each other part under its label.
func (r Review) Write(ctx context.Context, out io.Writer, stat bool) error {
	for _, note := range r.Warnings() {
		if _, err := fmt.Fprintf(out, "%s\n\n", note); err != nil {
			return err
		}
	}
	if err := r.Changes.Write(ctx, out, stat); err != nil {
		return err
	}
	for _, part := range r.Parts {
		if _, err := fmt.Fprintf(out, "\n== %s ==\n", part.Label); err != nil {
			return err
		}
		if err := part.Write(ctx, out, stat); err != nil {
			return err
		}
	}
	return nil
}

// Warnings are the notes, and a sentence for each other part that names its files.
func (r Review) Warnings() []string {
	warnings := slices.Clone(r.Notes)
	for _, part := range r.Parts {
		warnings = append(warnings, part.Label+": "+text.Some(part.Names, 100)+".")
	}
	return warnings
}

// Write writes the part as a patch or as a summary.
func (p Part) Write(ctx context.Context, out io.Writer, stat bool) error {
	for _, d := range p.diffs {
		if !stat {
			if err := d.writePatch(ctx, out); err != nil {
				return err
			}
			continue
		}
		var summary strings.Builder
		if err := d.run(ctx, d.repo.git, &summary, []string{"--stat"}); err != nil {
			return err
		}
		if d.repo.Path != "." && summary.Len() > 0 {
			fmt.Fprintf(out, "In %s:\n", d.repo.Path)
		}
		if _, err := io.WriteString(out, summary.String()); err != nil {
			return err
		}
	}
	return nil
}
