package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
)

// Reverse plans the undo of a write, against the checkout as it is now. It fails if later changes conflict with that.
func Reverse(ctx context.Context, k *Checkout) (*Checkout, error) {
	if !ondisk.Exists(k.WorkTree) || !ondisk.Exists(k.GitDir) {
		return nil, fmt.Errorf("%s is no longer there", k.WorkTree)
	}
	back := &Checkout{WorkTree: k.WorkTree, GitDir: k.GitDir, CommonDir: k.CommonDir, Format: k.Format, AddFolders: k.Folders, RemoveFolders: k.AddFolders}
	back.Objects = back.Git()
	if err := reverseRefs(ctx, k, back); err != nil {
		return nil, err
	}
	conflicts, err := reverseFiles(ctx, k, back)
	if err != nil {
		return nil, err
	}
	staged, err := reverseEntries(ctx, k, back)
	if err != nil {
		return nil, err
	}
	if k.NewWorktree != nil {
		added, err := k.Git().Pipe(ctx, nil, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, git.Split(added, 0)...)
	}
	conflicts = append(conflicts, staged...)
	if len(conflicts) == 0 {
		return back, nil
	}
	problem := fmt.Sprintf("you have changed %s since, so nothing was changed\nMove or revert those edits, and run `agentbox undo` again",
		text.Some(text.Unique(conflicts), maxNamed))
	if before := k.backupFile("before", ""); ondisk.Exists(before) {
		problem += ". The files from before it are in " + before
	}
	return nil, errors.New(problem)
}

// reverseRefs requires that HEAD is where the write left it, if the write moved it or made its worktree.
func reverseRefs(ctx context.Context, k *Checkout, back *Checkout) (err error) {
	if !k.ChangesGit() && k.NewWorktree == nil {
		return nil
	}
	if back.Head, err = git.ReadHead(ctx, k.Git()); err != nil {
		return err
	}
	expected := k.Head
	if len(k.Refs) > 0 {
		expected.Commit = k.Refs[0].After
	}
	if back.Head.Ref != expected.Ref {
		return fmt.Errorf("%s is on %s now\nSwitch back to %s first", k.WorkTree, back.Head, expected)
	} else if back.Head.Commit != expected.Commit {
		return fmt.Errorf("%s has moved since, and undo would drop that\n`git revert` reverts commits and keeps later ones", expected)
	}
	if err := k.checkIdle(); err != nil {
		return err
	}
	// This skips the box's private refs if they have been deleted.
	back.Refs, err = reversedRefs(ctx, k)
	return err
}

func reverseFiles(ctx context.Context, k *Checkout, back *Checkout) (conflicts []string, err error) {
	names := make([]string, len(k.Files))
	written := map[string]bool{}
	for i, file := range k.Files {
		names[i] = string(file.Name)
		written[names[i]] = file.After.Exists()
	}
	d, err := filestate.ReadSet(k.Format, k.WorkTree, names, func(name string) bool { return written[name] })
	if err != nil {
		return nil, err
	}
	for i, file := range k.Files {
		now := d.States[names[i]]
		if now == file.Before {
			continue
		}
		from, clean, err := reverseFile(ctx, k, file, now)
		if err != nil {
			return nil, err
		} else if !clean {
			conflicts = append(conflicts, names[i])
			continue
		}
		back.AddFile(names[i], now, from)
	}
	return append(conflicts, back.obstacles(d)...), nil
}

// reverseFile returns a file as it was before the write, with the edits made since.
func reverseFile(ctx context.Context, k *Checkout, file FileChange, now filestate.State) (from Source, clean bool, err error) {
	from.mode = file.Before.Mode
	if now.Regular() && file.Before.Regular() && file.After.Regular() && now.Mode != file.After.Mode {
		from.mode = now.Mode
	}
	asWritten := now.Digest == file.After.Digest && now.Mode.Type() == file.After.Mode.Type()
	if asWritten || now.Digest == file.Before.Digest {
		if file.Before.Exists() {
			from.copy = k.backupFile("before", file.Name)
		}
		return from, true, nil
	}
	contents, isText := readVersions(k, file)
	if !isText {
		return from, false, nil
	}
	merged, clean, err := git.MergeText(ctx, k.Git(), contents.now, contents.after, contents.before)
	from.Content = append([]byte{}, merged...)
	return from, clean, err
}

func reverseEntries(ctx context.Context, k *Checkout, back *Checkout) (conflicts []string, err error) {
	if len(k.Entries) == 0 {
		return nil, nil
	}
	index, err := readIndex(ctx, back, k.entryNames())
	if err != nil {
		return nil, err
	}
	t := edit.NewTexts(ctx, k.Git(), k.Format)
	defer t.Blobs.Close()
	for _, change := range k.Entries {
		reversed := change.reversed()
		reversed.Before = git.Version{}
		e, tracked := index[string(change.Name)]
		if tracked {
			reversed.Before = e.Version()
			reversed.SkipWorktree = e.SkipWorktree
			reversed.AssumeUnchanged = e.AssumeUnchanged
		}
		var clean bool
		reversed.After, clean = t.Merge(change.After, reversed.Before, change.Before)
		if !clean || tracked && e.Unmerged() {
			conflicts = append(conflicts, string(change.Name))
		} else if reversed.After != reversed.Before {
			back.Entries = append(back.Entries, reversed)
		}
	}
	conflicts = append(conflicts, (&Switcher{Checkout: back, index: index}).displacedEntries()...)
	return conflicts, errors.Join(t.Err, t.Blobs.Write(ctx))
}

// finishUndo removes the worktrees that the write had made, and then both journals.
func (l *Lock) finishUndo(ctx context.Context, j *Journal) error {
	undone := l.Store.Path(undoFolder, j.Undoes)
	if last, err := readJournal(undone); err == nil {
		for _, k := range slices.Backward(last.Checkouts) {
			if err := removeWorktree(ctx, k); err != nil {
				return err
			}
		}
	}
	return errors.Join(removeJournal(undone), removeJournal(j.dir))
}
