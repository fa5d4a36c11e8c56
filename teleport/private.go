package teleport

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// privateList, in the state folder, names the files that only their owner could read
// when they arrived. Git forgets that mode when it stashes or checks out a file.
const privateList = "owner-only"

// OwnerOnly reports whether no one but its owner can read the file top/name, because of its own
// mode or that of a folder below top.
func OwnerOnly(top, name string) bool {
	info, err := os.Lstat(filepath.Join(top, name))
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if info.Mode()&0o044 == 0 {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && info.Mode()&0o011 == 0 {
			return true
		}
	}
	return false
}

// notePrivate writes privateList.
func (w Workspace) notePrivate(arrivals []*arrival) error {
	var files []string
	for _, a := range arrivals {
		names := slices.Concat(a.lists[listSkipWorktree], a.lists[listAssumeUnchanged])
		for _, record := range a.lists[listStatus] {
			names = append(names, git.Change(record).Path())
		}
		for _, record := range a.lists[listModes] {
			_, name, _ := strings.Cut(record, " ")
			names = append(names, name)
		}
		for _, name := range names {
			if OwnerOnly(a.repo.Dir, name) {
				files = append(files, filepath.Join(a.repo.Dir, name))
			}
		}
	}
	return os.WriteFile(filepath.Join(w.StateDir, privateList), git.Join(files, 0).Bytes(), 0o600)
}

// privateFiles are those of a work tree whose uncommitted versions stay out of the user's repository.
type privateFiles struct {
	dir string
	// listed holds those that were carried in, those of privateList, and those that the host names.
	listed map[string]bool
}

func (w Workspace) privateFiles(repo git.Repo) (privateFiles, error) {
	listed, err := w.carriedFiles(repo)
	if err != nil {
		return privateFiles{}, err
	}
	arrived, err := namesBelow(repo.Dir, filepath.Join(w.StateDir, privateList))
	maps.Copy(listed, arrived)
	return privateFiles{dir: repo.Dir, listed: listed}, err
}

// privateFiles also has those that the box would save without their git filter.
func (v *inventory) privateFiles(ctx context.Context, repo git.Repo, owner string) (privateFiles, error) {
	files, err := v.workspace.privateFiles(repo)
	if err != nil {
		return files, err
	}
	for _, name := range v.request.Repos[v.relative(repo.Dir)].Private {
		files.listed[string(name)] = true
	}
	if repo.Dir == repo.GitDir {
		return files, nil
	}
	unfiltered, err := v.request.Repos[owner].withoutTheirFilter(ctx, repo)
	for _, name := range unfiltered {
		files.listed[name] = true
	}
	return files, err
}

// carriedFiles also knows those of a repository whose git directory has been replaced.
func (w Workspace) carriedFiles(repo git.Repo) (map[string]bool, error) {
	carried, err := readCarried(repo)
	if err != nil {
		return nil, err
	}
	placed, err := namesBelow(repo.Dir, w.CarriedList)
	maps.Copy(carried, placed)
	return carried, err
}

// namesBelow reads a list of absolute paths, and returns those in dir, relative to it.
func namesBelow(dir, list string) (map[string]bool, error) {
	content, err := ondisk.ReadOptional(list)
	names := map[string]bool{}
	for _, file := range git.Split(string(content), 0) {
		if name, inside := strings.CutPrefix(file, dir+"/"); inside {
			names[name] = true
		}
	}
	return names, err
}

func (p privateFiles) has(name string) bool { return p.listed[name] || OwnerOnly(p.dir, name) }

func (p privateFiles) named() []string { return slices.Sorted(maps.Keys(p.listed)) }

func stashWithout(ctx context.Context, repo git.Repo, stash string, private func(name string) bool) (string, error) {
	head, err := git.Resolve(ctx, repo, stash+"^")
	if err != nil {
		return "", err
	}
	return WithoutFiles(ctx, repo, stash, head, private)
}

// WithoutFiles takes a commit in the shape of a stash on head, which is empty if there was none. It returns
// one in which each private file is as it is in head, also in the parents for the index and for untracked files.
func WithoutFiles(ctx context.Context, repo git.Repo, commit, head string, private func(name string) bool) (string, error) {
	if commit == head {
		return commit, nil
	}
	out, err := repo.Output(ctx, "log", "-1", "--no-show-signature", "--format=%P%n%s", commit, "--")
	if err != nil {
		return "", err
	}
	line, subject, _ := strings.Cut(out, "\n")
	parents := strings.Fields(line)
	format := git.FormatOf(commit)
	before := format.EmptyTree()
	if slices.Contains(parents, head) {
		before = head
	}
	deltas, err := git.DiffTrees(ctx, repo, before, commit)
	if err != nil {
		return "", err
	}
	reverted := map[string]git.Version{}
	for _, delta := range deltas {
		if delta.To.Exists() && private(delta.Name) {
			reverted[delta.Name] = delta.From
		}
	}
	newParents := slices.Clone(parents)
	for i, parent := range parents {
		// Only the parents that hold the index and the untracked files are the stash's own.
		if head != "" && i == 0 {
			continue
		}
		if newParents[i], err = WithoutFiles(ctx, repo, parent, head, private); err != nil {
			return "", err
		}
	}
	if len(reverted) == 0 && slices.Equal(parents, newParents) {
		return commit, nil
	}
	tree, err := git.EditTree(ctx, repo, commit, reverted)
	if err != nil {
		return "", err
	}
	return git.CommitTree(ctx, repo.AsAgentbox(), tree, subject, newParents...)
}

// RemoveLocks removes the lock files that git has left in the teleported repositories.
// It is only for a box in which nothing runs.
func (w Workspace) RemoveLocks() error {
	residents, err := w.residents()
	for _, r := range residents {
		for _, gitDir := range []string{r.GitDir, filepath.Join(w.Dir, r.Path, ".git")} {
			err = errors.Join(err, removeLocks(gitDir))
		}
	}
	return err
}

// removeLocks leaves what it may not read or remove: saving the box needs no lock.
func removeLocks(dir string) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(file, ".lock") {
			err = os.Remove(file)
		}
		if ondisk.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}
