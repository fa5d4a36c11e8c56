package workspace

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// privateList is the file in the state folder that names the files that only their owner could read when they arrived.
// Git loses that mode when it stashes or checks out a file.
const privateList = "owner-only"

// recordPrivateFiles writes privateList.
func recordPrivateFiles(stateDir string, repos []*repoRestore) error {
	var files []string
	for _, r := range repos {
		names := slices.Concat(r.lists[repoapi.ListSkipWorktree], r.lists[repoapi.ListAssumeUnchanged])
		for _, record := range r.lists[repoapi.ListStatus] {
			names = append(names, git.Change(record).Path())
		}
		for _, record := range r.lists[repoapi.ListModes] {
			_, name, _ := strings.Cut(record, " ")
			names = append(names, name)
		}
		for _, name := range names {
			if privatefile.OwnerOnly(r.repo.Dir, name) {
				files = append(files, filepath.Join(r.repo.Dir, name))
			}
		}
	}
	return os.WriteFile(filepath.Join(stateDir, privateList), git.Join(files, 0).Bytes(), 0o600)
}

// privateFiles identifies the files of a work tree whose uncommitted versions must not enter the user's repository.
type privateFiles struct {
	dir string
	// listed holds the carried files, the files in privateList, and those that the host reports as private.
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

// privateFiles adds the files that the host reports as private, and those that would be saved without their git
// filter.
func (inv *inventory) privateFiles(ctx context.Context, repo git.Repo, owner string) (privateFiles, error) {
	files, err := inv.workspace.privateFiles(repo)
	if err != nil {
		return files, err
	}
	maps.Copy(files.listed, text.SetOf(inv.request.Repos[inv.relative(repo.Dir)].Private))
	if repo.Dir == repo.GitDir {
		return files, nil
	}
	unfiltered, err := filesMissingFilter(ctx, repo, inv.request.Repos[owner])
	maps.Copy(files.listed, text.SetOf(unfiltered))
	return files, err
}

// namesBelow reads a list of absolute paths, and returns those in dir, relative to it.
func namesBelow(dir, list string) (map[string]bool, error) {
	files, err := readList(list)
	return text.Under(text.SetOf(files), dir+"/"), err
}

func (p privateFiles) has(name string) bool {
	return p.listed[name] || privatefile.OwnerOnly(p.dir, name)
}

func (p privateFiles) names() []string { return slices.Sorted(maps.Keys(p.listed)) }

func stashWithout(ctx context.Context, repo git.Repo, stash string, private func(name string) bool) (string, error) {
	head, err := git.Resolve(ctx, repo, stash+"^")
	if err != nil {
		return "", err
	}
	return privatefile.WithoutFiles(ctx, repo, stash, head, private)
}

// privateAmong returns the objects that have the path of a private file in one of a repository's work trees, or the
// content that such a file arrived with.
func (w Workspace) privateAmong(ctx context.Context, gitDir string, stream io.ReadWriter) (ids []string, err error) {
	var objects []repoapi.NamedObject
	if err := repoapi.ReadRequest(stream, &objects); err != nil {
		return nil, err
	}
	dirs, err := workTreesOf(ctx, gitDir)
	for _, dir := range dirs {
		repo := git.Repo{Dir: dir, GitDir: gitDir}
		files, filesErr := w.privateFiles(repo)
		err = errors.Join(err, filesErr)
		var arrived []string
		for _, name := range files.names() {
			if !strings.Contains(name, "\n") {
				arrived = append(arrived, baseRef+":"+name)
			}
		}
		blobs, _ := git.ExistingIDs(ctx, repo, arrived...) // The box may have lost that commit.
		content := text.SetOf(blobs)
		for _, object := range objects {
			if content[object.ID] || files.has(string(object.Name)) {
				ids = append(ids, object.ID)
			}
		}
	}
	return ids, err
}

// workTreesOf lists the work trees of a git directory. It does not run git for a repository with only its main work
// tree.
func workTreesOf(ctx context.Context, gitDir string) (dirs []string, err error) {
	if filepath.Base(gitDir) == ".git" && !ondisk.Exists(filepath.Join(gitDir, "worktrees")) {
		return []string{filepath.Dir(gitDir)}, nil
	}
	dirs, _ = git.WorktreeDirs(ctx, git.Repo{Dir: gitDir}) // Without a work tree, no file has a mode.
	// Git lists the git directory of a submodule in place of its work tree.
	if top, _ := (git.Repo{Dir: gitDir}).Output(ctx, "rev-parse", "--show-toplevel"); top != "" {
		dirs = append(dirs, top)
	}
	return dirs, ctx.Err()
}
