package journal

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// GitOnFiles is like Git, but disables the filters that run a file of the checkout, because that file may have come
// from the box.
func (k *Checkout) GitOnFiles(ctx context.Context) (git.Repo, error) {
	repo := k.Git()
	config, err := git.ReadConfig(ctx, repo)
	top := repo.Dir
	for dir := repo.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if ondisk.Exists(filepath.Join(dir, ".git")) {
			top = dir
		}
	}
	disabled := slices.DeleteFunc(config.Filters(), func(name string) bool { return len(git.FilesRunBy(repo, config.Filter(name), top)) == 0 })
	return repo.WithoutFilters(disabled), err
}

const attributesFile = ".gitattributes"

// gitForNewFiles returns a Repo that converts files by the attributes that the checkout will have after the write.
// Filters still run in the user's checkout, which is unchanged at that point. The caller gives the Repo an index with
// the new files.
func gitForNewFiles(ctx context.Context, k *Checkout) (git.Repo, error) {
	repo := k.withLock(k.Objects)
	changesAttributes := slices.ContainsFunc(k.Files, func(file FileChange) bool { return path.Base(string(file.Name)) == attributesFile })
	if !changesAttributes && repo.Dir == k.WorkTree {
		return repo, nil
	}
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return repo, err
	}
	enter := text.Quote("cd", repo.Dir) + " || exit; " + text.Quote("export", "GIT_WORK_TREE="+repo.Dir) + "; "
	for _, name := range append(config.Filters(), git.LFSFilter) {
		if filter := config.Filter(name); filter.Process != "" {
			repo = repo.WithConfig("filter."+name+".process", enter+filter.Process)
		} else if filter.Smudge != "" {
			repo = repo.WithConfig("filter."+name+".smudge", strings.ReplaceAll(enter, "%", "%%")+filter.Smudge)
		}
	}
	repo.Dir = filepath.Join(k.WorkTree, k.stagingDir(), "attributes")
	if err := os.Mkdir(repo.Dir, 0o700); err != nil {
		return repo, err
	}
	return repo, copyUnchangedAttributes(k, repo.Dir)
}

// copyUnchangedAttributes copies the unchanged attribute files that apply to the new files. Git reads the changed ones
// from the index.
func copyUnchangedAttributes(k *Checkout, to string) error {
	changed := map[string]bool{}
	folders := map[string]bool{}
	for _, file := range k.Files {
		changed[string(file.Name)] = true
		ondisk.AddParents(folders, string(file.Name))
	}
	for dir := range folders {
		name := path.Join(dir, attributesFile)
		info, err := os.Lstat(filepath.Join(k.WorkTree, name))
		if changed[name] || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := copyFile(filepath.Join(k.WorkTree, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
