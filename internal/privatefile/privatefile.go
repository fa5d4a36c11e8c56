// Package privatefile recognises files that may hold secrets, and removes them from commits. The host and the box both use it.
package privatefile

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
)

var envPatterns = []string{".env", ".env.*", ".envrc", ".dev.vars", "secrets.toml", "local.settings.json", "appsettings.*.json"}

// IsEnvFile reports whether a file has one of the names that projects use for their secrets.
func IsEnvFile(name string) bool {
	base := path.Base(name)
	return slices.ContainsFunc(envPatterns, func(pattern string) bool {
		// Every file of a project is tested, and the first byte rules out nearly all. No pattern starts with a wildcard.
		if base[0] != pattern[0] {
			return false
		}
		matches, _ := path.Match(pattern, base) // The patterns are well formed.
		return matches
	})
}

// OwnerOnly reports whether only its owner can read the file top/name, because of the mode of the file or of a folder
// below top.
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

// WithoutFiles rewrites a stash-like commit so that each private file is as it is in head, which is empty in a
// repository with no commits. It also rewrites the parents that hold the index and the untracked files.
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
		// The first parent is head itself, which must not be rewritten.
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
