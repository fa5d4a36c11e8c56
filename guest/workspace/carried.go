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

// carriedList, in a git directory, names the files that the user had copied in. They may be
// secrets, so git's status does not show them, and no snapshot holds them.
const carriedList = "agentbox/carried"

var patternQuoting = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?", "\r", "?")

// hideCarried is the box's half. A file that is tracked gets the flag that has git leave it alone.
func (a *repoRestore) hideCarried(ctx context.Context) error {
	if len(a.lists[repoapi.ListCarried]) == 0 {
		return nil
	}
	excludes := slices.Concat(a.Files["info/exclude"], []byte("\n# Carried from the host\n"))
	carried := map[string]bool{}
	for _, name := range a.lists[repoapi.ListCarried] {
		excludes = append(excludes, "/"+patternQuoting.Replace(name)+"\n"...)
		carried[name] = true
	}
	var tracked []string
	for _, info := range a.lists[repoapi.ListIndex] {
		if about, name, _ := strings.Cut(info, "\t"); carried[name] && strings.HasSuffix(about, " 0") {
			tracked = append(tracked, name)
		}
	}
	if err := writeGitFile(a.repo.GitDir, "info/exclude", excludes); err != nil {
		return err
	}
	if err := writeGitFile(a.repo.GitDir, carriedList, git.Join(a.lists[repoapi.ListCarried], 0).Bytes()); err != nil {
		return err
	}
	return a.repo.Feed(ctx, tracked, "update-index", "--assume-unchanged", "-z", "--stdin")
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
