package teleport

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Included finds the ignored files and folders that the patterns of a .worktreeinclude file select.
func Included(ctx context.Context, state store.Store, project Project) ([]string, error) {
	const patterns = ".worktreeinclude"
	if info, err := os.Lstat(filepath.Join(project.Root, patterns)); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // Most projects have none.
	}
	top, err := project.repo(ctx, state)
	if err != nil {
		return nil, err
	}
	out, err := top.Git().Pipe(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-from="+patterns)
	if err != nil {
		return nil, err
	}
	found, err := project.ignored(ctx, state, git.Split(out, 0))
	// Git may list both a folder and its content. Keep only the folder.
	var outermost []string
	for _, name := range found {
		if n := len(outermost); n == 0 || !strings.HasPrefix(name, outermost[n-1]+"/") {
			outermost = append(outermost, strings.TrimSuffix(name, "/"))
		}
	}
	return outermost, err
}

// ignored returns those of names that the project's repository, or one inside it, ignores. flags go to check-ignore.
func (p Project) ignored(ctx context.Context, state store.Store, names []string, flags ...string) (found []string, err error) {
	byRepo := map[string][]string{}
	for _, name := range names {
		dir := filepath.Dir(strings.TrimSuffix(name, "/"))
		for dir != "." && !ondisk.Exists(filepath.Join(p.Root, dir, ".git")) {
			dir = filepath.Dir(dir)
		}
		byRepo[dir] = append(byRepo[dir], "./"+strings.TrimPrefix(name, dir+"/"))
	}
	for dir, names := range byRepo {
		repo := git.Repo{Dir: filepath.Join(p.Root, dir)}
		if dir == "." {
			top, err := p.repo(ctx, state)
			if err != nil {
				return nil, err
			}
			repo = top.Git()
		}
		out, err := repo.Pipe(ctx, git.Join(names, 0), append([]string{"check-ignore", "-z", "--stdin"}, flags...)...)
		if err != nil && git.ExitCode(err) != 1 {
			return nil, err
		}
		for _, name := range git.Split(out, 0) {
			found = append(found, strings.TrimPrefix(dir+"/", "./")+strings.TrimPrefix(name, "./"))
		}
	}
	slices.Sort(found)
	return found, nil
}
