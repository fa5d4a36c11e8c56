package work

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
)

// Review is all that a merge, an apply or a push of a Result would bring. It is good until that is closed.
type Review struct {
	// State is the Result's, for an action to name.
	State string
	// Notes are what the user should know before they read the changes.
	Notes []string
	// Changes are the agent's own. Parts holds those of the other parts that have any files.
	Changes Part
	Parts   []Part
}

// Part is some changes of one kind.
type Part struct {
	// Kind is empty for the agent's changes, and otherwise "teleported" or "committed".
	Kind  string
	Label string
	// Names lists the files, by their paths in the project.
	Names []string

	diffs []treeDiff
}

// treeDiff is the part of a Part that is in one repository.
type treeDiff struct {
	repo     *Repo
	from, to string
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
			committed.add(c, c.sharedByCommits, changedSinceCommit(c), "")
			review.Notes = slices.Concat(review.Notes, noteUnencrypted(c), reviewNotes(c, userWork))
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

// add takes the id of the second tree, if git has it.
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

func (r *Repo) inProject(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(r.Path, name)
	}
	return paths
}

// reviewStart leaves out of the agent's changes the files that it has not really deleted, and the
// submodules whose own changes are shown.
func reviewStart(c *comparison) tree {
	start := c.start.clone()
	for _, name := range c.start.diff(c.work) {
		if v := c.work.at(name); c.isIgnoredOrStashed(name) || c.start.at(name).Exists() && c.isShownInside(name) {
			start.set(name, v)
		}
	}
	return start
}

// isShownInside reports whether the move of a submodule's pointer is by the commits that its own review shows.
// A move back, or on to commits that the host has, is in no other part of the review.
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

// changedSinceCommit is sharedByCommits with those changes of the box's HEAD that its files no longer show.
// A merge or a push brings them all the same.
func changedSinceCommit(c *comparison) tree {
	t := c.sharedByCommits.clone()
	for _, name := range c.head.diff(c.work) {
		shared := c.sharedByCommits.at(name)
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
		if err := d.run(ctx, &summary, []string{"--stat"}); err != nil {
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

func (d treeDiff) run(ctx context.Context, out io.Writer, form []string, pathspecs ...string) error {
	return d.runIn(ctx, d.repo.git, out, form, pathspecs...)
}

func (d treeDiff) runIn(ctx context.Context, repo git.Repo, out io.Writer, form []string, pathspecs ...string) error {
	dir := strings.TrimPrefix(d.repo.Path+"/", "./")
	args := []string{"diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "--src-prefix=a/" + dir, "--dst-prefix=b/" + dir}
	cmd := repo.WithConfig("core.quotePath", "false").Command(ctx, slices.Concat(args, form, []string{d.from, d.to, "--"}, pathspecs)...)
	cmd.Stdout = out
	return cmd.Run()
}

// ChangedFile is one file of a Part. Its JSON keys are a promise.
type ChangedFile struct {
	// Path is in the project. From is set for a file that was moved.
	Path    string `json:"path"`
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`

	diff  treeDiff
	names []string
}

// Files lists the part's files, without their patches.
func (p Part) Files(ctx context.Context) (files []ChangedFile, err error) {
	for _, d := range p.diffs {
		var out strings.Builder
		if err := d.run(ctx, &out, []string{"--numstat", "-z"}); err != nil {
			return nil, err
		}
		for records := git.Split(out.String(), 0); len(records) > 0; records = records[1:] {
			counts := strings.SplitN(records[0], "\t", 3)
			file := ChangedFile{Binary: counts[0] == "-", diff: d, names: counts[2:]}
			file.Added, _ = strconv.Atoi(counts[0]) // A binary file has no counts.
			file.Removed, _ = strconv.Atoi(counts[1])
			if counts[2] == "" {
				file.From = path.Join(d.repo.Path, records[1])
				file.names = records[1:3]
				records = records[2:]
			}
			file.Path = path.Join(d.repo.Path, file.names[len(file.names)-1])
			files = append(files, file)
		}
	}
	return files, nil
}

// Patch writes the file's part of the patch.
func (f ChangedFile) Patch(ctx context.Context, out io.Writer) error {
	return f.diff.writePatch(ctx, out, f.names...)
}
