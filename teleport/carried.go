package teleport

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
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
	k.status = slices.DeleteFunc(k.status, func(c change) bool { return c.untracked() && carried[c.path()] })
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
	content, err := readOptional(filepath.Join(repo.GitDir, carriedList))
	carried := map[string]bool{}
	for _, name := range git.Split(string(content), 0) {
		carried[name] = true
	}
	return carried, err
}

// unstageCarried takes back, in a copy of the index, a carried file that was added by force.
func unstageCarried(ctx context.Context, repo git.Repo, head string, carried map[string]bool) error {
	names := slices.Collect(maps.Keys(carried))
	if head == "" {
		return repo.Feed(ctx, names, "update-index", "--force-remove", "-z", "--stdin")
	}
	return repo.WithEnv("GIT_LITERAL_PATHSPECS=1").Feed(ctx, names, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head)
}

// EnvFiles finds the project's env files that git ignores, outside dependency folders.
func EnvFiles(ctx context.Context, state store.Store, project Project) ([]string, error) {
	var candidates []string
	err := filepath.WalkDir(project.Root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			// A folder that cannot be read has nothing to offer.
		case entry.IsDir() && file != project.Root && (slices.Contains(dependencyFolders, entry.Name()) || file == state.Path()):
			return fs.SkipDir
		case IsEnvFile(file):
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				candidates = append(candidates, strings.TrimPrefix(file, project.Root+"/"))
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return project.ignored(ctx, state, candidates)
}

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
	// Git may list a folder and what is in it too.
	var outermost []string
	for _, name := range found {
		if n := len(outermost); n == 0 || !strings.HasPrefix(name, outermost[n-1]+"/") {
			outermost = append(outermost, strings.TrimSuffix(name, "/"))
		}
	}
	return outermost, err
}

// ignored keeps those of names that are ignored, by the project's repository or by one inside it.
func (p Project) ignored(ctx context.Context, state store.Store, names []string) (found []string, err error) {
	byRepo := map[string][]string{}
	for _, name := range names {
		dir := filepath.Dir(strings.TrimSuffix(name, "/"))
		for dir != "." && !exists(filepath.Join(p.Root, dir, ".git")) {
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
		out, err := repo.Pipe(ctx, git.Join(names, 0), "check-ignore", "-z", "--stdin")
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
