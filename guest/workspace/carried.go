package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// carriedList is the file in a git directory that names the carried files. They may be secrets, so they are hidden
// from git status and left out of snapshots.
const carriedList = "agentbox/carried"

var patternQuoting = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?", "\r", "?")

// hideCarried hides the named files from git: untracked ones by info/exclude, and tracked ones by assume-unchanged.
func hideCarried(ctx context.Context, repo git.Repo, names []string, index []git.Entry) error {
	if len(names) == 0 {
		return nil
	}
	excludes, err := ondisk.ReadOptional(filepath.Join(repo.GitDir, "info/exclude"))
	if err != nil {
		return err
	}
	excludes = append(excludes, "\n# Carried from the host\n"...)
	for _, name := range names {
		excludes = append(excludes, "/"+patternQuoting.Replace(name)+"\n"...)
	}
	carried := text.SetOf(names)
	var tracked []string
	for _, e := range index {
		if carried[e.Path()] && !e.Unmerged() {
			tracked = append(tracked, e.Path())
		}
	}
	if err := writeGitFile(repo.GitDir, "info/exclude", excludes); err != nil {
		return err
	}
	if err := writeGitFile(repo.GitDir, carriedList, git.Join(names, 0).Bytes()); err != nil {
		return err
	}
	return repo.Feed(ctx, tracked, "update-index", "--assume-unchanged", "-z", "--stdin")
}

// hideMoreCarried is hideCarried for a repository that may have carried files already.
func hideMoreCarried(ctx context.Context, repo git.Repo, names []string) error {
	hidden, err := readCarried(repo)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(names, func(name string) bool { return !hidden[name] }) {
		return nil
	}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return err
	}
	return hideCarried(ctx, repo, slices.AppendSeq(names, maps.Keys(hidden)), index)
}

// readCarried returns the set of a box's carried files, in one repository.
func readCarried(repo git.Repo) (map[string]bool, error) {
	names, err := readList(filepath.Join(repo.GitDir, carriedList))
	return text.SetOf(names), err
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
