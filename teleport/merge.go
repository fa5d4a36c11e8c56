package teleport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Merged tells what a merge did.
type Merged struct {
	// Commits is how many came into the current branch. With none, nothing was done.
	Commits int
	// Superseded lists the host's uncommitted files that the box's commits took the place of.
	Superseded []string
}

// Merge brings the box's branch into the one that is checked out on the host. If it cannot do so
// cleanly, it changes nothing.
//
// Work that was teleported is usually still uncommitted on the host when the box has committed it,
// and plain git would refuse to overwrite it. So the snapshot is needed, to see which files those are.
func Merge(ctx context.Context, repo store.Repo, snapshot string) (merged Merged, err error) {
	tip, err := landedTip(ctx, repo)
	if err != nil || tip == "" {
		return merged, err
	}
	head, err := repo.Git().Resolve(ctx, "HEAD")
	if err != nil {
		return merged, err
	}
	if merged.Commits, err = countCommits(ctx, repo, head, tip); err != nil || merged.Commits == 0 {
		return merged, err
	}
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if ondisk.Exists(filepath.Join(repo.GitDir, name)) {
			return merged, errors.New("a merge, rebase or cherry-pick is in progress on the host: finish or abort it first")
		}
	}
	result, err := mergeCommit(ctx, repo, head, tip)
	if err != nil {
		return merged, err
	}
	if merged.Superseded, err = switchFiles(ctx, repo, head, result, tip, snapshot); err != nil {
		return merged, err
	}
	// An empty old value says that the branch must not exist yet. With the files switched, it is too late to stop.
	return merged, repo.Git().Run(context.WithoutCancel(ctx), "update-ref", "-m", "agentbox: merge "+repo.Branch, "HEAD", result, head)
}

// mergeCommit returns tip if head leads to it, and otherwise makes a commit that joins the two.
func mergeCommit(ctx context.Context, repo store.Repo, head, tip string) (string, error) {
	if head == "" {
		return tip, nil
	}
	if forward, err := repo.Git().IsAncestor(ctx, head, tip); forward || err != nil {
		return tip, err
	}
	out, err := repo.Git().Pipe(ctx, nil, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, tip)
	fields := git.Split(out, 0)
	byHand := text.Quote("git", "merge", strings.TrimPrefix(repo.Refs, "refs/")+"/heads/"+repo.Branch)
	switch code := git.ExitCode(err); {
	case code == 1 && len(fields) > 0:
		return "", &Conflict{repo, fields[1:], byHand}
	case code == 129:
		return "", fmt.Errorf("both sides have new commits, and merging those needs git 2.38 or newer\nRun `%s`", byHand)
	case err != nil:
		return "", err
	}
	config, err := repo.Git().Config(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", fields[0], "-p", head, "-p", tip, "-m", fmt.Sprintf("Merge branch '%s'", repo.Branch)}
	if config.Bool("commit.gpgsign", false) {
		args = append(args, "-S")
	}
	return repo.Git().Output(ctx, args...)
}

// switchFiles moves the index and the files from head to result, and keeps other uncommitted work.
func switchFiles(ctx context.Context, repo store.Repo, head, result, tip, snapshot string) (superseded []string, err error) {
	plain, err := treeWith(ctx, repo.Git(), head, nil)
	if err != nil {
		return nil, err
	}
	incoming, err := treeDiff(ctx, repo.Git(), plain, result)
	if err != nil {
		return nil, err
	}
	if superseded, err = supersededFiles(ctx, repo, incoming, tip, snapshot); err != nil {
		return nil, err
	}
	onDisk, err := readDisk(ctx, repo, superseded)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, name := range superseded {
		entries = append(entries, onDisk.versions[name].entry(repo, name))
	}
	from, err := treeWith(ctx, repo.Git(), head, entries)
	if err != nil {
		return nil, err
	}
	if err := checkNotIgnored(repo, incoming, superseded); err != nil {
		return nil, err
	}

	// To git, the superseded files are made to look committed. That is tried on a copy of the index first.
	trial, discard, err := repo.Git().WithIndexCopy("index")
	if err != nil {
		return nil, err
	}
	defer discard()
	if err := readTreeOver(ctx, trial, entries, "--dry-run", from, result); err != nil {
		return nil, fmt.Errorf("uncommitted work on the host is in the way, so nothing was changed: %w\nCommit or stash it, or use `agentbox apply`", err)
	}
	return superseded, readTreeOver(context.WithoutCancel(ctx), repo.Git(), entries, from, result)
}

func readTreeOver(ctx context.Context, repo git.Repo, entries []string, args ...string) error {
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := repo.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return repo.Run(ctx, append([]string{"read-tree", "-m", "-u", "--no-recurse-submodules"}, args...)...)
}

// supersededFiles finds the uncommitted files that the merge may replace: those that are still as
// they were teleported or last applied, or already as they will be, and whose present state in the
// box is committed.
func supersededFiles(ctx context.Context, repo store.Repo, incoming map[string][2]version, tip, snapshot string) ([]string, error) {
	status, err := repo.Git().Status(ctx)
	if err != nil {
		return nil, err
	}
	var dirty []string
	for _, c := range status {
		if _, ok := incoming[c.Path()]; ok && !c.Unmerged() {
			dirty = append(dirty, c.Path())
		}
	}
	slices.Sort(dirty)
	dirty = slices.Compact(dirty)
	synced, syncedErr := repo.Git().Resolve(ctx, repo.Refs+"/"+syncedRef)
	onDisk, diskErr := readDisk(ctx, repo, dirty)
	uncommitted, boxErr := treeDiff(ctx, repo.Git(), tip, snapshot)
	sinceSent, sentErr := treeDiff(ctx, repo.Git(), cmp.Or(synced, repo.Base), tip)
	if err := errors.Join(syncedErr, diskErr, boxErr, sentErr); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(dirty, func(name string) bool {
		if onDisk.same(onDisk.versions[name], incoming[name][1]) {
			return false
		}
		sent, changedInBox := sinceSent[name]
		_, unfinished := uncommitted[name]
		return unfinished || !changedInBox || !onDisk.same(onDisk.versions[name], sent[0])
	}), nil
}

// checkNotIgnored protects ignored files, such as .env, which git would overwrite without a word.
func checkNotIgnored(repo store.Repo, incoming map[string][2]version, superseded []string) error {
	leaving, replaced := map[string]bool{}, map[string]bool{}
	for _, name := range superseded {
		replaced[name] = true
	}
	for name, versions := range incoming {
		leaving[name] = versions[1] == version{}
	}
	for name, versions := range incoming {
		if versions[0] != (version{}) || versions[1] == (version{}) || replaced[name] {
			continue
		}
		obstacle := Change{repo: repo, name: name}.obstacle(leaving)
		if info, err := os.Lstat(filepath.Join(repo.WorkTree, name)); obstacle == "" && err == nil && !info.IsDir() && obstacleAbove(repo.WorkTree, name) == "" {
			obstacle = name
		}
		if obstacle != "" {
			return fmt.Errorf("the merge would overwrite %s, which git does not track here, so nothing was changed\nMove it away first", text.Line(obstacle))
		}
	}
	return nil
}
