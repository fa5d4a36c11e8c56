package teleport

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
		"__pycache__", "target", ".next", ".nuxt", ".turbo", ".cache", ".gradle", ".terraform", "Pods",
	}
	// unsearchedFolders adds those that usually hold built files, but may hold a report or a script.
	unsearchedFolders = slices.Concat(dependencyFolders, []string{"dist", "build", "out", "bin", "obj"})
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
		if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(unsearchedFolders, dir) }) {
			continue
		}
		// A folder that cannot be read has nothing to offer.
		_ = filepath.WalkDir(filepath.Join(repo.Dir, name), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && (slices.Contains(unsearchedFolders, entry.Name()) || ondisk.Exists(filepath.Join(file, ".git"))) {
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

// LooseFile is a small file that git ignores.
type LooseFile struct {
	Name    []byte `json:"name"`
	Content []byte `json:"content"`
}

const opLooseFiles link.Op[string, []LooseFile] = "loose-files"

// isLoose picks the ignored files that can be downloaded by name.
func isLoose(name string) bool { return IsEnvFile(name) || name == "agentbox.yaml" }

func (w Workspace) looseFiles(ctx context.Context, repoPath string) (files []LooseFile, err error) {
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
		files = append(files, LooseFile{Name: []byte(name), Content: content})
	}
	return files, err
}

// LooseFiles reads the box's ignored env files, and its agentbox.yaml if that is ignored.
func LooseFiles(ctx context.Context, client *link.Client, repo store.Repo) ([]LooseFile, error) {
	files, err := opLooseFiles.Call(ctx, client, repo.Path)
	if len(files) > maxEnvFiles {
		return nil, fmt.Errorf("the box has more than %d env files", maxEnvFiles)
	}
	return slices.DeleteFunc(files, func(file LooseFile) bool { return !isLoose(string(file.Name)) }), err
}
