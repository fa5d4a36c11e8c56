package teleport

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// carriedList, in a git directory, names the files that the user had copied in. They may be
// secrets, so git's status does not show them, and no snapshot holds them.
const carriedList = "agentbox/carried"

// hideCarried keeps the places that carried files will take out of the capture, and out of git's sight.
func (k *checkout) hideCarried(paths []string) {
	carried := map[string]bool{}
	for _, name := range paths {
		if name, inside := strings.CutPrefix(name, strings.TrimPrefix(k.Path+"/", "./")); inside {
			carried[name] = true
			k.lists.add(listCarried, name)
		}
	}
	k.status = slices.DeleteFunc(k.status, func(c git.Change) bool { return c.Untracked() && carried[c.Path()] })
}

var patternQuoting = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?", "\r", "?")

// hideCarried is the box's half. A file that is tracked gets the flag that has git leave it alone.
func (a *arrival) hideCarried(ctx context.Context) error {
	if len(a.lists[listCarried]) == 0 {
		return nil
	}
	excludes := slices.Concat(a.Files["info/exclude"], []byte("\n# Carried from the host\n"))
	carried := map[string]bool{}
	for _, name := range a.lists[listCarried] {
		excludes = append(excludes, "/"+patternQuoting.Replace(name)+"\n"...)
		carried[name] = true
	}
	var tracked []string
	for _, info := range a.lists[listIndex] {
		if about, name, _ := strings.Cut(info, "\t"); carried[name] && strings.HasSuffix(about, " 0") {
			tracked = append(tracked, name)
		}
	}
	if err := a.writeGitFile("info/exclude", excludes, 0o644); err != nil {
		return err
	}
	if err := a.writeGitFile(carriedList, git.Join(a.lists[listCarried], 0).Bytes(), 0o644); err != nil {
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
