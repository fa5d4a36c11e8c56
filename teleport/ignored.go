package teleport

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

const (
	maxEnvFile  = 1 << 20
	maxEnvFiles = 200
)

var (
	envPatterns = []string{".env", ".env.*", ".envrc", ".dev.vars", "secrets.toml", "local.settings.json", "appsettings.*.json"}
	// dependencyFolders hold other people's files, or built ones, and are far too large to search.
	dependencyFolders = []string{
		".git", "node_modules", "bower_components", ".pnpm-store", ".yarn", "vendor", ".bundle", ".venv", "venv", ".tox", "site-packages",
		"__pycache__", "target", "dist", "build", "out", "bin", "obj", ".next", ".nuxt", ".turbo", ".cache", ".gradle", ".terraform", "Pods",
	}
)

// IsEnvFile reports whether a file's name is one that projects keep their secrets under.
func IsEnvFile(name string) bool {
	return slices.ContainsFunc(envPatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(name)) // The patterns are well formed.
		return matches
	})
}

// ignoredFiles finds the ignored files that match, at any depth outside dependency folders.
func ignoredFiles(ctx context.Context, repo git.Repo, matches func(name string) bool) ([]string, error) {
	out, err := repo.Pipe(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var found []string
	for _, name := range git.Split(out, 0) {
		if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(dependencyFolders, dir) }) {
			continue
		}
		// A folder that cannot be read has nothing to offer.
		_ = filepath.WalkDir(filepath.Join(repo.Dir, name), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && (slices.Contains(dependencyFolders, entry.Name()) || ondisk.Exists(filepath.Join(file, ".git"))) {
				return fs.SkipDir
			}
			if name := strings.TrimPrefix(file, repo.Dir+"/"); err == nil && !entry.IsDir() && matches(name) {
				found = append(found, name)
			}
			return ctx.Err()
		})
	}
	slices.Sort(found)
	return slices.Compact(found), ctx.Err()
}

// looseFile is a small file that git ignores.
type looseFile struct {
	Name    []byte `json:"name"`
	Content []byte `json:"content"`
}

const opLooseFiles link.Op[string, []looseFile] = "loose-files"

// isLoose picks the ignored files that can be downloaded by name.
func isLoose(name string) bool { return IsEnvFile(name) || name == "agentbox.yaml" }

func (w Workspace) looseFiles(ctx context.Context, repoPath string) (files []looseFile, err error) {
	repo, err := w.repo(ctx, repoPath)
	if err != nil {
		return nil, err
	}
	names, err := ignoredFiles(ctx, repo, isLoose)
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(repo.Dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		} else if info.Size() > maxEnvFile {
			return nil, fmt.Errorf("%s is over %d MiB: fetch it with `agentbox cp`", name, maxEnvFile>>20)
		}
		content, err := os.ReadFile(filepath.Join(repo.Dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, looseFile{[]byte(name), content})
	}
	return files, err
}

// digestOf identifies the content of a file that was carried into a box.
func digestOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// IgnoredChanges compares the box's ignored env files, and its agentbox.yaml if that is ignored,
// with the host's. Carried maps paths in the project to the digests of what the box was given.
func (c *Courier) IgnoredChanges(ctx context.Context, repo store.Repo, carried map[string]string, guard archive.Guard) ([]Change, error) {
	files, err := opLooseFiles.Call(ctx, c.Client, repo.Path)
	if err != nil {
		return nil, err
	} else if len(files) > maxEnvFiles {
		return nil, fmt.Errorf("the box has more than %d env files", maxEnvFiles)
	}
	var changes []Change
	for _, file := range files {
		name := string(file.Name)
		change := Change{Path: path.Join(repo.Path, name), Kind: "added", repo: repo, name: name, loose: append([]byte{}, file.Content...)}
		if !isLoose(name) || carried[change.Path] == digestOf(file.Content) {
			continue
		}
		if change.Blocked = guard.Refuses(repo.WorkTree, name); change.Blocked == "" && ondisk.Exists(filepath.Join(repo.WorkTree, name)) {
			ours, err := os.ReadFile(filepath.Join(repo.WorkTree, name))
			if err == nil && bytes.Equal(ours, file.Content) {
				continue
			}
			change.Kind, change.Conflict = "modified", err != nil || carried[change.Path] != digestOf(ours)
		}
		changes = append(changes, change)
	}
	markObstacles(changes)
	return changes, nil
}

// writeLoose replaces the file, or a link in its place, with one that only the user can read.
func (c Change) writeLoose(tree *os.Root) error {
	return archive.Replace(tree, c.name, 0o600, bytes.NewReader(c.loose))
}
