package workspace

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
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

const maxEnvFile = 1 << 20

// unsearchedFolders are not searched for ignored files. They include folders of build output, which are still
// saved, since they may hold a report or a script.
var unsearchedFolders = slices.Concat(repoapi.DependencyFolders, []string{"dist", "build", "out", "bin", "obj"})

// findIgnored finds the ignored files that match, at any depth outside dependency folders.
func findIgnored(ctx context.Context, repo git.Repo, matches func(name string) bool) ([]string, error) {
	out, err := repo.Pipe(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var found []string
	for _, name := range git.Split(out, 0) {
		if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(unsearchedFolders, dir) }) {
			continue
		}
		// Skip folders that cannot be read.
		_ = filepath.WalkDir(filepath.Join(repo.Dir, name), func(file string, entry fs.DirEntry, err error) error {
			switch name := strings.TrimPrefix(file, repo.Dir+"/"); {
			case err != nil:
			case entry.IsDir() && (slices.Contains(unsearchedFolders, entry.Name()) || ondisk.Exists(filepath.Join(file, ".git"))):
				return fs.SkipDir
			case !entry.IsDir() && matches(name):
				found = append(found, name)
			}
			return ctx.Err()
		})
	}
	return text.Unique(found), ctx.Err()
}

func readIgnoredFiles(ctx context.Context, repo git.Repo) (files []repoapi.IgnoredFile, err error) {
	names, err := findIgnored(ctx, repo, repoapi.IsDownloadable)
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
		files = append(files, repoapi.IgnoredFile{Name: []byte(name), Content: content})
	}
	return files, err
}
