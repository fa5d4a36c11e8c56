package work

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Undoing is a write that can be taken back.
type Undoing struct {
	// Command is apply, merge, download or checkout.
	Command, Box string
	At           time.Time
	// Files names those that change, by their paths in the project or else in full.
	Files []string
	// Branches says where each goes back to.
	Branches []string
	// Staged names those of the files that have staged changes which the write did not make, and which stay.
	Staged []string
	// Pushed counts the commits that leave a branch, and that its upstream has.
	Pushed int
}

// UndoOptions adjust an undo.
type UndoOptions struct {
	// Skip is how many of the newest writes stay as they are.
	Skip uint
	// Confirm is shown what would be taken back, and returns whether to go on.
	Confirm func(Undoing) (bool, error)
	// Asks is set if Confirm may wait for the user.
	Asks bool
}

// Undo takes back the last write in the project that dir is in. It keeps edits made since, and changes nothing if they collide.
func (w Writer) Undo(ctx context.Context, dir string, options UndoOptions) error {
	t, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer t.Release()
	writes, err := t.Undoable(dir)
	if err != nil {
		return err
	} else if options.Skip >= uint(len(writes)) {
		return fmt.Errorf("this project has only %s to undo\nPass a smaller --skip", text.Count(len(writes), "change"))
	}
	last, err := readJournal(writes[options.Skip].dir)
	if err != nil {
		return err
	}
	j := &Journal{Version: store.DocumentVersion, Command: "undo", Box: last.Box, Project: last.Project, Undoes: last.ID}
	for _, note := range last.Notes {
		j.Notes = append(j.Notes, NoteChange{File: note.File, Before: note.After, After: note.Before})
	}
	for _, k := range slices.Backward(last.Checkouts) {
		if k.NewWorktree != nil && !ondisk.Exists(k.WorkTree) {
			continue
		}
		reverse, err := Reverse(ctx, k)
		if err != nil {
			return fmt.Errorf("the %s of %s cannot be undone: %w%s", last.Command, last.Box, err, skipAdvice(writes, options.Skip+1))
		}
		j.Checkouts = append(j.Checkouts, reverse)
	}
	undoing, err := describeUndo(ctx, j, last)
	if err != nil {
		return err
	}
	yes, err := t.Confirm(ctx, options.Asks, func() (bool, error) { return options.Confirm(undoing) })
	if !yes || err != nil {
		return err
	}
	if now, err := t.Undoable(dir); err != nil || !slices.EqualFunc(now, writes, func(a, b OldWrite) bool { return a.ID == b.ID }) {
		return Unchanged(Changed("what there is to undo"))
	}
	return t.Write(ctx, j)
}

func skipAdvice(writes []OldWrite, skip uint) string {
	if skip >= uint(len(writes)) {
		return ""
	}
	return fmt.Sprintf("\n`agentbox undo --skip %d` leaves it, and takes back the %s before it", skip, writes[skip].Command)
}

func describeUndo(ctx context.Context, j *Journal, last *Journal) (Undoing, error) {
	u := Undoing{Command: last.Command, Box: last.Box, At: last.At}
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
func countPushed(ctx context.Context, k *Checkout) (int, error) {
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
	all, allErr := countCommits(ctx, k.Git(), branch.Before, branch.After)
	unpushed, unpushedErr := countCommits(ctx, k.Git(), branch.Before, branch.After, upstream)
	return all - unpushed, errors.Join(allErr, unpushedErr)
}

// stagedFiles finds the files with staged changes, if the write leaves the index alone.
func stagedFiles(ctx context.Context, k *Checkout) (map[string]bool, error) {
	if len(k.Entries)+len(k.Refs) > 0 || !ondisk.Exists(filepath.Join(k.WorkTree, ".git")) {
		return nil, nil
	}
	out, err := k.Git().Pipe(ctx, nil, "diff", "--cached", "--name-only", "--no-renames", "-z")
	return setOf(text.Convert[text.Exact](git.Split(out, 0))), err
}

// Reverse plans the way back from a write, in the checkout as it is now.
func Reverse(ctx context.Context, k *Checkout) (*Checkout, error) {
	if !ondisk.Exists(k.WorkTree) || !ondisk.Exists(k.GitDir) {
		return nil, fmt.Errorf("%s is no longer there", k.WorkTree)
	}
	back := &Checkout{WorkTree: k.WorkTree, GitDir: k.GitDir, CommonDir: k.CommonDir, Format: k.Format, AddFolders: k.Folders, RemoveFolders: k.AddFolders}
	back.Objects = back.Git()
	if err := reverseRefs(ctx, k, back); err != nil {
		return nil, err
	}
	collided, err := reverseFiles(ctx, k, back)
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
		collided = append(collided, git.Split(added, 0)...)
	}
	collided = append(collided, staged...)
	if len(collided) == 0 {
		return back, nil
	}
	slices.Sort(collided)
	problem := fmt.Sprintf("you have changed %s since, so nothing was changed\nMove or take back those edits, and run `agentbox undo` again", text.Some(slices.Compact(collided), maxNamed))
	if before := k.backupFile("before", ""); ondisk.Exists(before) {
		problem += ". The files from before it are in " + before
	}
	return nil, errors.New(problem)
}

// reverseRefs requires that HEAD is where the write left it, if the write moved it or made its worktree.
func reverseRefs(ctx context.Context, k *Checkout, back *Checkout) (err error) {
	if len(k.Refs)+len(k.Entries) == 0 && k.NewWorktree == nil {
		return nil
	}
	if back.Head, err = readHead(ctx, k.Git()); err != nil {
		return err
	}
	left := k.Head
	if len(k.Refs) > 0 {
		left.Commit = k.Refs[0].After
	}
	if back.Head.Ref != left.Ref {
		return fmt.Errorf("%s is on %s now\nSwitch back to %s first", k.WorkTree, back.Head, left)
	} else if back.Head.Commit != left.Commit {
		return fmt.Errorf("%s has moved since, and undo would drop that\n`git revert` takes commits back and keeps later ones", left)
	}
	if err := errors.Join(k.checkIdle(), restoreObjects(ctx, k)); err != nil {
		return err
	}
	// The box's own refs may be gone.
	refs, err := refsAt(ctx, k, func(ref RefChange) string { return ref.After })
	for _, ref := range refs {
		back.Refs = append(back.Refs, ref.reversed())
	}
	return err
}

func reverseFiles(ctx context.Context, k *Checkout, back *Checkout) (collided []string, err error) {
	names := make([]string, len(k.Files))
	written := map[string]bool{}
	for i, file := range k.Files {
		names[i] = string(file.Name)
		written[names[i]] = file.After.Exists()
	}
	d, err := readStates(k.Format, k.WorkTree, names, func(name string) bool { return written[name] })
	if err != nil {
		return nil, err
	}
	leaving := map[string]bool{}
	for i, file := range k.Files {
		now := d.States[names[i]]
		if now == file.Before {
			continue
		}
		from, clean, err := reverseFile(ctx, k, file, now)
		if err != nil {
			return nil, err
		} else if !clean {
			collided = append(collided, names[i])
			continue
		}
		back.AddFile(names[i], now, from)
		if !file.Before.Exists() {
			leaving[fold(names[i])] = true
		}
	}
	for _, file := range back.Files {
		if obstacle := d.Obstacle(string(file.Name), leaving); obstacle != "" && !file.Before.Exists() {
			collided = append(collided, obstacle)
		}
	}
	return collided, nil
}

// reverseFile returns a file as it was before the write, with the edits made since.
func reverseFile(ctx context.Context, k *Checkout, file FileChange, now fileState) (from Source, clean bool, err error) {
	from.mode = file.Before.Mode
	if now.Regular() && file.Before.Regular() && file.After.Regular() && now.Mode != file.After.Mode {
		from.mode = now.Mode
	}
	if now.Digest == file.After.Digest && now.Mode.Type() == file.After.Mode.Type() || now.Digest == file.Before.Digest {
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

func reverseEntries(ctx context.Context, k *Checkout, back *Checkout) (collided []string, err error) {
	if len(k.Entries) == 0 {
		return nil, nil
	}
	index, err := readIndex(ctx, back, k.entryNames())
	if err != nil {
		return nil, err
	}
	t := &Texts{ctx: ctx, repo: k.Git(), Blobs: git.OpenBlobs(k.Git(), k.Format)}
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
			collided = append(collided, string(change.Name))
		} else if reversed.After != reversed.Before {
			back.Entries = append(back.Entries, reversed)
		}
	}
	collided = append(collided, (&Switcher{Checkout: back, index: index}).displacedEntries()...)
	return collided, errors.Join(t.Err, t.Blobs.Write(ctx))
}

// finishUndo removes the worktrees that the write had made, and then both journals.
func (t *Lock) finishUndo(ctx context.Context, j *Journal) error {
	undone := t.Store.Path(undoFolder, j.Undoes)
	if last, err := readJournal(undone); err == nil {
		for _, k := range slices.Backward(last.Checkouts) {
			if err := removeWorktree(ctx, k); err != nil {
				return err
			}
		}
	}
	return errors.Join(removeJournal(undone), removeJournal(j.dir))
}
