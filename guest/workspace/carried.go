package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// carriedList is the file in a git directory that names the carried files. They may be secrets, so they are hidden
// from git status and left out of snapshots.
const carriedList = "agentbox/carried"

var patternQuoting = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?", "\r", "?")

// hideCarried hides the carried files from git: untracked ones by info/exclude, and tracked ones by assume-unchanged.
func (r *repoRestore) hideCarried(ctx context.Context) error {
	if len(r.lists[repoapi.ListCarried]) == 0 {
		return nil
	}
	excludes := slices.Concat(r.Files["info/exclude"], []byte("\n# Carried from the host\n"))
	carried := map[string]bool{}
	for _, name := range r.lists[repoapi.ListCarried] {
		excludes = append(excludes, "/"+patternQuoting.Replace(name)+"\n"...)
		carried[name] = true
	}
	var tracked []string
	for _, info := range r.lists[repoapi.ListIndex] {
		if about, name, _ := strings.Cut(info, "\t"); carried[name] && strings.HasSuffix(about, " 0") {
			tracked = append(tracked, name)
		}
	}
	if err := writeGitFile(r.repo.GitDir, "info/exclude", excludes); err != nil {
		return err
	}
	if err := writeGitFile(r.repo.GitDir, carriedList, git.Join(r.lists[repoapi.ListCarried], 0).Bytes()); err != nil {
		return err
	}
	return r.repo.Feed(ctx, tracked, "update-index", "--assume-unchanged", "-z", "--stdin")
}

// readCarried returns the set of a box's carried files, in one repository.
func readCarried(repo git.Repo) (map[string]bool, error) {
	content, err := ondisk.ReadOptional(filepath.Join(repo.GitDir, carriedList))
	carried := map[string]bool{}
	for _, name := range git.Split(string(content), 0) {
		carried[name] = true
	}
	return carried, err
}

// carriedFiles is readCarried plus the files in CarriedList, which survives if the git directory is replaced.
func (w Workspace) carriedFiles(repo git.Repo) (map[string]bool, error) {
	carried, err := readCarried(repo)
	if err != nil {
		return nil, err
	}
	placed, err := namesBelow(repo.Dir, w.CarriedList)
	maps.Copy(carried, placed)
	return carried, err
}
