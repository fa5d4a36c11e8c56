package work

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/filestate"
	"agentbox/teleport/work/journal"
)

// Checkout creates a worktree at top with the box's landed HEAD. If the worktree exists, Checkout updates it; landing
// never does.
func (w Writer) Checkout(ctx context.Context, box store.Box, top string) error {
	repos := slices.DeleteFunc(slices.Clone(box.Repos), func(repo store.Repo) bool { return repo.Plain })
	if len(repos) == 0 {
		return errors.New("this project has no git, so there is no branch to check out\nUse `agentbox cp` or `agentbox diff`")
	}
	lock, err := journal.Acquire(ctx, journal.Options(w))
	if err != nil {
		return err
	}
	defer lock.Release()
	j := journal.New("checkout", box)
	for _, repo := range repos {
		k, err := planWorktree(ctx, repo, realPath(filepath.Join(top, repo.Path)), Guard(w.Store, box))
		if err != nil {
			return err
		} else if k != nil {
			j.Checkouts = append(j.Checkouts, k)
		}
	}
	return lock.Write(ctx, j)
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// planWorktree returns nil for a worktree that is up to date.
func planWorktree(ctx context.Context, repo store.Repo, dir string, guard archive.Guard) (*journal.Checkout, error) {
	tip, err := landedHead(ctx, repo)
	if err != nil {
		return nil, err
	} else if tip == "" {
		return nil, fmt.Errorf("the branch %s has no commits yet", repo.Branch)
	}
	branch, err := landing.ReadBranch(ctx, repo)
	if err != nil {
		return nil, err
	} else if branch.CheckedOut != "" && branch.CheckedOut != dir {
		return nil, fmt.Errorf("%s is already checked out in %s", repo.Branch, branch.CheckedOut)
	}
	k := &journal.Checkout{WorkTree: dir, CommonDir: repo.CommonDir, Format: git.FormatOf(tip), Objects: repo.Git()}
	from := k.Format.EmptyTree()
	if ondisk.Exists(filepath.Join(dir, ".git")) {
		if err := planWorktreeUpdate(ctx, k, repo, branch, tip); err != nil || len(k.Refs) == 0 {
			return nil, err
		}
		from = k.Head.Commit
	} else if tip, err = planNewWorktree(ctx, k, repo, branch, tip); err != nil {
		return nil, err
	}

	deltas, err := git.DiffTrees(ctx, repo.Git(), from, tip)
	if err != nil {
		return nil, err
	}
	return k, planSwitch(ctx, k, guard, deltas)
}

// planNewWorktree checks out the visible branch if that has the box's HEAD, and otherwise the commit alone. It returns the commit.
func planNewWorktree(ctx context.Context, k *journal.Checkout, repo store.Repo, branch landing.Branch, tip string) (string, error) {
	entries, err := os.ReadDir(k.WorkTree)
	if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists, and is not an empty folder\nChoose another with --path", k.WorkTree)
	}
	k.NewWorktree = &journal.NewWorktree{Existed: err == nil}
	k.Head = git.Head{Commit: tip}
	if branch.Commit == "" {
		return tip, nil
	}
	hasTip, err := git.IsAncestor(ctx, repo.Git(), tip, branch.Commit)
	if hasTip && (branch.Commit == tip || !branch.Rewritable) {
		k.Head = git.Head{Ref: "refs/heads/" + repo.Branch, Commit: branch.Commit}
	}
	return k.Head.Commit, err
}

// planWorktreeUpdate moves the worktree's HEAD, unless that would drop a commit of the user's.
func planWorktreeUpdate(ctx context.Context, k *journal.Checkout, repo store.Repo, branch landing.Branch, tip string) error {
	out, err := git.Repo{Dir: k.WorkTree}.Output(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	gitDir, commonDir, _ := strings.Cut(out, "\n")
	notOurs := fmt.Errorf("%s is not a worktree of %s\nChoose another folder with --path", k.WorkTree, repo.Branch)
	if err != nil || commonDir != repo.CommonDir {
		return notOurs
	}
	k.GitDir = gitDir
	if k.Head, err = git.ReadHead(ctx, k.Git()); err != nil || k.Head.Commit == tip {
		return err
	}
	rewritable := branch.Rewritable
	if k.Head.Ref == "" && gitDir != repo.GitDir {
		usersCommits, err := git.CountCommits(ctx, k.Git(), k.Head.Commit, "--glob="+repo.Refs+"/*")
		if err != nil {
			return err
		}
		rewritable = usersCommits == 0
	} else if branch.CheckedOut == "" {
		return notOurs
	}
	if !rewritable {
		if ahead, err := git.IsAncestor(ctx, k.Git(), tip, k.Head.Commit); ahead || err != nil {
			return err
		}
		if forward, err := git.IsAncestor(ctx, k.Git(), k.Head.Commit, tip); err != nil {
			return err
		} else if !forward {
			return fmt.Errorf("%s has commits that the box does not, so nothing was changed\nMerge %s/HEAD there", k.WorkTree, repo.Refs)
		}
	}
	if k.Head.Ref != "" && branch.Landed == branch.Commit {
		k.Refs = []journal.RefChange{{Name: branch.LandedRef, Before: branch.Landed, After: tip}}
	}
	k.MoveHead(tip)
	k.UndoObjects = []string{k.Head.Commit, "^" + tip}
	return nil
}

// planSwitch refuses to touch any file with uncommitted work, as `git switch` does, and any ignored one.
func planSwitch(ctx context.Context, k *journal.Checkout, guard archive.Guard, deltas []git.Delta) error {
	s, err := journal.NewSwitcher(ctx, k, guard, deltas)
	if err != nil {
		return err
	}
	s.Disk.TrustModes = true
	if k.NewWorktree == nil {
		from := files{}
		for _, delta := range deltas {
			from[delta.Name] = filestate.AsFile(delta.From)
		}
		repo, err := k.GitOnFiles(ctx)
		if err != nil {
			return err
		}
		if s.Disk, err = filestate.ReadVersions(ctx, repo, k.Format, git.DeltaNames(deltas), func(name string) git.Version { return from[name] }); err != nil {
			return err
		}
	}
	for _, delta := range deltas {
		if file, clean := s.CleanFile(delta); clean && s.IsCleanEntry(delta) {
			s.Set(delta, file, delta.To)
		} else {
			s.Refuse(delta)
		}
	}
	return s.Check(k.WorkTree)
}
