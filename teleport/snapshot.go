package teleport

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

const (
	// baseRef keeps, in the box, the commit of the files as they arrived.
	baseRef = "refs/agentbox/base"

	// An untracked file over bulkySize is left out of snapshots for as long as it stays as it
	// arrived. The host has it, and hashing it would be most of the time that a create takes.
	bulkySize = 32 << 20
	bulkyList = "agentbox/bulky"
)

// work is a snapshot of one work tree.
type work struct {
	// commit is head itself when nothing is uncommitted.
	head, commit string
	// nested are the folders in it that may be repositories of their own.
	nested []string
	// unmerged are the files with a conflict.
	unmerged []string
}

func snapshotOf(ctx context.Context, repo git.Repo) (w work, err error) {
	status, err := repo.Status(ctx)
	if err != nil {
		return w, err
	}
	index, err := repo.Index(ctx)
	if err != nil {
		return w, err
	}
	if w.head, err = repo.Resolve(ctx, "HEAD"); err != nil {
		return w, err
	}
	var hidden []string
	for _, e := range index {
		if e.Mode() == git.ModeGitlink {
			w.nested = append(w.nested, e.Path())
		} else if e.Hidden() {
			hidden = append(hidden, e.Path())
		}
	}
	for _, c := range status {
		if strings.HasSuffix(c.Path(), "/") {
			w.nested = append(w.nested, c.Path())
		} else if c.Unmerged() {
			w.unmerged = append(w.unmerged, c.Path())
		}
	}
	w.commit, err = commitWork(ctx, repo, "index", w.head, status, hidden)
	return w, err
}

// commitWork commits the work tree in the shape of a stash: on head, with a commit of the index
// as its second parent. Unlike a stash, it holds untracked and conflicted files too.
func commitWork(ctx context.Context, repo git.Repo, indexName, head string, status []git.Change, hidden []string) (string, error) {
	carried, err := readCarried(repo)
	if err != nil {
		return "", err
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return carried[path] || !ondisk.Exists(filepath.Join(repo.Dir, path)) })
	status = slices.DeleteFunc(slices.Clone(status), func(c git.Change) bool { return carried[c.Path()] })
	if len(status)+len(hidden) == 0 && head != "" {
		return head, nil
	}
	changed, err := changedPaths(repo, status)
	if err != nil {
		return "", err
	}
	repo, discard, err := repo.AsAgentbox().WithIndexCopy(indexName)
	if err != nil {
		return "", err
	}
	defer discard()

	if err := unstageCarried(ctx, repo, head, carried); err != nil {
		return "", err
	}

	var parents []string
	if head != "" {
		parents = []string{head}
	}
	// Conflicts fit in no tree. The commits that caused them do, and their files come next.
	if !slices.ContainsFunc(status, git.Change.Unmerged) {
		staged := head + "^{tree}"
		if head == "" || slices.ContainsFunc(status, func(c git.Change) bool { return !c.Untracked() && c.Staged() != '.' }) {
			if staged, err = repo.Output(ctx, "write-tree", "--missing-ok"); err != nil {
				return "", err
			}
		}
		index, err := repo.CommitTree(ctx, staged, "Staged work", parents...)
		if err != nil {
			return "", err
		}
		parents = append(parents, index)
	}

	err = errors.Join(
		repo.Feed(ctx, hidden, "update-index", "--no-skip-worktree", "-z", "--stdin"),
		repo.Feed(ctx, hidden, "update-index", "--no-assume-unchanged", "-z", "--stdin"),
		repo.Feed(ctx, changed.gone, "update-index", "--force-remove", "-z", "--stdin"),
		repo.Feed(ctx, append(changed.present, hidden...), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"))
	if err != nil {
		return "", err
	}
	tree, err := repo.Output(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	return repo.CommitTree(ctx, tree, "Uncommitted work", parents...)
}

// changes are the paths at which the work tree differs from the index.
type changes struct {
	present, gone []string
}

func changedPaths(repo git.Repo, status []git.Change) (changes, error) {
	bulky, err := ondisk.ReadOptional(filepath.Join(repo.GitDir, bulkyList))
	if err != nil {
		return changes{}, err
	}
	unchanged := git.Split(string(bulky), 0)
	var found changes
	for _, c := range status {
		if strings.HasSuffix(c.Path(), "/") || c[0] == '1' && c.Unstaged() == '.' {
			continue
		}
		info, err := os.Lstat(filepath.Join(repo.Dir, c.Path()))
		switch {
		case ondisk.IsAbsent(err), c[0] == '1' && c.Unstaged() == 'D',
			err == nil && info.IsDir() && !ondisk.Exists(filepath.Join(repo.Dir, c.Path(), ".git")):
			found.gone = append(found.gone, c.Path())
		case err != nil:
			return found, err
		case !c.Untracked() || !slices.Contains(unchanged, fingerprint(c.Path(), info)):
			found.present = append(found.present, c.Path())
		}
	}
	return found, nil
}

func noteBulkyFiles(repo git.Repo, status []git.Change) error {
	var bulky []string
	for _, c := range status {
		if info, err := os.Lstat(filepath.Join(repo.Dir, c.Path())); c.Untracked() && err == nil && info.Size() > bulkySize {
			bulky = append(bulky, fingerprint(c.Path(), info))
		}
	}
	list := filepath.Join(repo.GitDir, bulkyList)
	return errors.Join(os.MkdirAll(filepath.Dir(list), 0o755), os.WriteFile(list, git.Join(bulky, 0).Bytes(), 0o644))
}

func fingerprint(path string, info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), " ", path)
}
