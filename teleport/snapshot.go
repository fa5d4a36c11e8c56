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
)

const (
	// baseRef keeps, in the box, the commit of the files as they arrived.
	baseRef = "refs/agentbox/base"

	// An untracked file over bulkySize is left out of snapshots for as long as it stays as it
	// arrived. The host has it, and hashing it would be most of the time that a create takes.
	bulkySize = 32 << 20
	bulkyList = "agentbox/bulky"
)

// snapshot commits a repository's files as they are now, without touching its index or refs.
func (w Workspace) snapshot(ctx context.Context, path string) (holding, error) {
	repo, err := w.repo(ctx, path)
	if errors.Is(err, errRemoved) && path != "." {
		return holding{}, nil
	} else if err != nil {
		return holding{}, err
	}
	work, err := snapshotOf(ctx, repo)
	if err != nil {
		return holding{}, err
	}
	large, err := listLFSObjects(repo.GitDir)
	return holding{GitDir: repo.GitDir, Refs: map[string]string{"work": work.commit}, LFS: large}, err
}

// work is a snapshot of one work tree.
type work struct {
	// commit is head itself when nothing is uncommitted.
	head, commit string
	// nested are the folders in it that may be repositories of their own.
	nested []string
}

func snapshotOf(ctx context.Context, repo git.Repo) (w work, err error) {
	status, err := readStatus(ctx, repo)
	if err != nil {
		return w, err
	}
	index, err := readIndex(ctx, repo)
	if err != nil {
		return w, err
	}
	if w.head, err = repo.Resolve(ctx, "HEAD"); err != nil {
		return w, err
	}
	var hidden []string
	for _, e := range index {
		if e.mode() == modeGitlink {
			w.nested = append(w.nested, e.path())
		} else if e.hidden() {
			hidden = append(hidden, e.path())
		}
	}
	for _, c := range status {
		if strings.HasSuffix(c.path(), "/") {
			w.nested = append(w.nested, c.path())
		}
	}
	w.commit, err = commitWork(ctx, repo, "index", w.head, status, hidden)
	return w, err
}

// commitWork commits the work tree in the shape of a stash: on head, with a commit of the index
// as its second parent. Unlike a stash, it holds untracked and conflicted files too.
func commitWork(ctx context.Context, repo git.Repo, indexName, head string, status []change, hidden []string) (string, error) {
	carried, err := readCarried(repo)
	if err != nil {
		return "", err
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return carried[path] || !exists(filepath.Join(repo.Dir, path)) })
	status = slices.DeleteFunc(slices.Clone(status), func(c change) bool { return carried[c.path()] })
	if len(status)+len(hidden) == 0 && head != "" {
		return head, nil
	}
	changed, err := changedPaths(repo, status)
	if err != nil {
		return "", err
	}
	repo, discard, err := withIndexCopy(asAgentbox(repo), indexName)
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
	if !slices.ContainsFunc(status, change.unmerged) {
		staged := head + "^{tree}"
		if head == "" || slices.ContainsFunc(status, func(c change) bool { return !c.untracked() && c.staged() != '.' }) {
			if staged, err = repo.Output(ctx, "write-tree", "--missing-ok"); err != nil {
				return "", err
			}
		}
		index, err := commitTree(ctx, repo, staged, "Staged work", parents...)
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
	return commitTree(ctx, repo, tree, "Uncommitted work", parents...)
}

// asAgentbox makes commits that depend on no one's identity, and that no setting can refuse.
func asAgentbox(repo git.Repo) git.Repo {
	return repo.WithConfig("core.safecrlf", "false").WithConfig("core.sparseCheckout", "false").WithConfig("core.splitIndex", "false").
		WithEnv("GIT_AUTHOR_NAME=agentbox", "GIT_AUTHOR_EMAIL=agentbox@localhost", "GIT_COMMITTER_NAME=agentbox", "GIT_COMMITTER_EMAIL=agentbox@localhost")
}

func commitTree(ctx context.Context, repo git.Repo, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message, tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return repo.Output(ctx, args...)
}

// withScratchIndex returns repo with an empty index that discard removes.
func withScratchIndex(repo git.Repo) (_ git.Repo, index string, discard func(), err error) {
	dir, err := os.MkdirTemp("", "agentbox-index")
	if err != nil {
		return repo, "", nil, err
	}
	index = filepath.Join(dir, "index")
	return repo.WithEnv("GIT_INDEX_FILE="+index).WithConfig("core.splitIndex", "false"), index, func() { discardScratch(dir) }, nil
}

// withIndexCopy returns repo with a copy of the named index in its git directory, which discard removes.
func withIndexCopy(repo git.Repo, name string) (_ git.Repo, discard func(), err error) {
	original := filepath.Join(repo.GitDir, name)
	repo, index, discard, err := withScratchIndex(repo)
	if err != nil {
		return repo, nil, err
	}
	content, err := readOptional(original)
	if info, statErr := os.Stat(original); content != nil && statErr == nil {
		// Git trusts what the index says of a file only if the index is newer than it.
		err = errors.Join(os.WriteFile(index, content, 0o600), os.Chtimes(index, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		discard()
	}
	return repo, discard, err
}

// changes are the paths at which the work tree differs from the index.
type changes struct {
	present, gone []string
}

func changedPaths(repo git.Repo, status []change) (changes, error) {
	bulky, err := readOptional(filepath.Join(repo.GitDir, bulkyList))
	if err != nil {
		return changes{}, err
	}
	unchanged := git.Split(string(bulky), 0)
	var found changes
	for _, c := range status {
		if strings.HasSuffix(c.path(), "/") || c[0] == '1' && c.unstaged() == '.' {
			continue
		}
		info, err := os.Lstat(filepath.Join(repo.Dir, c.path()))
		switch {
		case isAbsent(err), c[0] == '1' && c.unstaged() == 'D',
			err == nil && info.IsDir() && !exists(filepath.Join(repo.Dir, c.path(), ".git")):
			found.gone = append(found.gone, c.path())
		case err != nil:
			return found, err
		case !c.untracked() || !slices.Contains(unchanged, fingerprint(c.path(), info)):
			found.present = append(found.present, c.path())
		}
	}
	return found, nil
}

func noteBulkyFiles(repo git.Repo, status []change) error {
	var bulky []string
	for _, c := range status {
		if info, err := os.Lstat(filepath.Join(repo.Dir, c.path())); c.untracked() && err == nil && info.Size() > bulkySize {
			bulky = append(bulky, fingerprint(c.path(), info))
		}
	}
	list := filepath.Join(repo.GitDir, bulkyList)
	return errors.Join(os.MkdirAll(filepath.Dir(list), 0o755), os.WriteFile(list, git.Join(bulky, 0).Bytes(), 0o644))
}

func fingerprint(path string, info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), " ", path)
}
