package work

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/journal"
)

// UndoPlan describes what an undo would do.
type UndoPlan struct {
	// Command is apply, merge, download or checkout.
	Command, Box string
	At           time.Time
	// Files names those that change, by their paths in the project or else in full.
	Files []string
	// Branches has a sentence for each branch that moves back.
	Branches []string
	// Staged names the files that also have staged changes of the user's, which the undo keeps.
	Staged []string
	// Pushed counts the commits that leave a branch, and that its upstream has.
	Pushed int
}

// UndoOptions adjust an undo.
type UndoOptions struct {
	// Skip is how many of the newest writes stay as they are.
	Skip uint
	// Confirm receives what would be undone, and returns whether to continue.
	Confirm func(UndoPlan) (bool, error)
	// Asks is set if Confirm may wait for the user.
	Asks bool
}

// Undo reverses the last write in the project that dir is in. It keeps later edits, and changes nothing if they
// conflict.
func (w Writer) Undo(ctx context.Context, dir string, options UndoOptions) error {
	lock, err := journal.Acquire(ctx, journal.Options(w))
	if err != nil {
		return err
	}
	defer lock.Release()
	writes, err := lock.Undoable(dir)
	if err != nil {
		return err
	} else if options.Skip >= uint(len(writes)) {
		return fmt.Errorf("this project has only %s to undo\nPass a smaller --skip", text.Count(len(writes), "change"))
	}
	last, err := writes[options.Skip].Read()
	if err != nil {
		return err
	}
	j := &journal.Journal{Version: store.DocumentVersion, Command: "undo", Box: last.Box, Project: last.Project, Undoes: last.ID}
	for _, note := range last.Notes {
		j.Notes = append(j.Notes, journal.NoteChange{File: note.File, Before: note.After, After: note.Before})
	}
	for _, k := range slices.Backward(last.Checkouts) {
		if k.NewWorktree != nil && !ondisk.Exists(k.WorkTree) {
			continue
		}
		reverse, err := journal.Reverse(ctx, k)
		if err != nil {
			return fmt.Errorf("the %s of %s cannot be undone: %w%s", last.Command, last.Box, err, skipAdvice(writes, options.Skip+1))
		}
		j.Checkouts = append(j.Checkouts, reverse)
	}
	undoing, err := describeUndo(ctx, j, last)
	if err != nil {
		return err
	}
	yes, err := lock.Confirm(ctx, options.Asks, func() (bool, error) { return options.Confirm(undoing) })
	if !yes || err != nil {
		return err
	}
	if now, err := lock.Undoable(dir); err != nil || !slices.EqualFunc(now, writes, func(a, b journal.OldWrite) bool { return a.ID == b.ID }) {
		return journal.Unchanged(journal.Changed("the undo history"))
	}
	return lock.Write(ctx, j)
}

func skipAdvice(writes []journal.OldWrite, skip uint) string {
	if skip >= uint(len(writes)) {
		return ""
	}
	return fmt.Sprintf("\n`agentbox undo --skip %d` skips it, and undoes the %s before it", skip, writes[skip].Command)
}

func describeUndo(ctx context.Context, j *journal.Journal, last *journal.Journal) (UndoPlan, error) {
	u := UndoPlan{Command: last.Command, Box: last.Box, At: last.At}
	for _, k := range j.Checkouts {
		staged, err := stagedFiles(ctx, k)
		if err != nil {
			return u, err
		}
		for _, file := range k.Files {
			name := strings.TrimPrefix(filepath.Join(k.WorkTree, string(file.Name)), j.Project+"/")
			u.Files = append(u.Files, name)
			if staged[string(file.Name)] {
				u.Staged = append(u.Staged, name)
			}
		}
		pushed, err := countPushed(ctx, k)
		if err != nil {
			return u, err
		}
		u.Pushed += pushed
		if len(k.Refs) > 0 && k.Refs[0].After == "" {
			u.Branches = append(u.Branches, fmt.Sprintf("%s in %s goes back to having no commit", k.Head, k.WorkTree))
		} else if len(k.Refs) > 0 {
			u.Branches = append(u.Branches, fmt.Sprintf("%s in %s goes back to %.10s", k.Head, k.WorkTree, k.Refs[0].After))
		}
	}
	return u, nil
}

// countPushed counts the commits that the write takes off the branch, and that its upstream has.
func countPushed(ctx context.Context, k *journal.Checkout) (int, error) {
	if len(k.Refs) == 0 || k.Head.Ref == "" {
		return 0, nil
	}
	name, err := k.Git().Output(ctx, "for-each-ref", "--format=%(upstream)", k.Head.Ref)
	if err != nil || name == "" {
		return 0, err
	}
	upstream, err := git.Resolve(ctx, k.Git(), name)
	if err != nil {
		return 0, err
	}
	branch := k.Refs[0]
	all, err := git.CountCommits(ctx, k.Git(), branch.Before, branch.After)
	if err != nil {
		return 0, err
	}
	unpushed, err := git.CountCommits(ctx, k.Git(), branch.Before, branch.After, upstream)
	return all - unpushed, err
}

// stagedFiles finds the files with staged changes, if the write leaves the index alone.
func stagedFiles(ctx context.Context, k *journal.Checkout) (map[string]bool, error) {
	if k.ChangesGit() || !ondisk.Exists(filepath.Join(k.WorkTree, ".git")) {
		return nil, nil
	}
	out, err := k.Git().Pipe(ctx, nil, "diff", "--cached", "--name-only", "--no-renames", "-z")
	return text.SetOf(git.Split(out, 0)), err
}
