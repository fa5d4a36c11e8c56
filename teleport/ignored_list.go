package teleport

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// parallelListings is how many of the repositories inside another are listed at once.
const parallelListings = 4

// ListIgnored lists what git ignores in the project, and in the repositories inside it.
func (p Project) ListIgnored(ctx context.Context, state store.Store) ([]string, error) {
	top, err := p.repo(ctx, state)
	if err != nil {
		return nil, err
	}
	return ListIgnored(ctx, top.Git())
}

// ListIgnored lists what git ignores in a repository, and in its submodules and untracked repositories.
// A folder ends with a slash, and stands for all that is in it: an ignored folder is not read.
func ListIgnored(ctx context.Context, repo git.Repo) ([]string, error) {
	var own, inner []string
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		own, err = listOwnIgnored(groupCtx, repo)
		return err
	})
	group.Go(func() (err error) {
		inner, err = listIgnoredInside(groupCtx, repo)
		return err
	})
	err := group.Wait()
	return slices.Concat(own, inner), err
}

// ListIgnoredIn is ListIgnored for a project whose repositories are known, which halves the work.
func ListIgnoredIn(ctx context.Context, repos []store.Repo) (names []string, _ error) {
	for _, repo := range repos {
		if repo.Gone() {
			continue
		}
		own, err := listOwnIgnored(ctx, repo.Git())
		if err != nil {
			return nil, err
		}
		names = append(names, text.Prefixed(strings.TrimPrefix(repo.Path+"/", "./"), own)...)
	}
	return names, nil
}

func listOwnIgnored(ctx context.Context, repo git.Repo) ([]string, error) {
	out, err := repo.Pipe(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return git.Split(out, 0), err
}

// listIgnoredInside lists what the repositories inside repo ignore.
func listIgnoredInside(ctx context.Context, repo git.Repo) ([]string, error) {
	dirs, err := findInnerRepos(ctx, repo)
	if err != nil {
		return nil, err
	}
	lists := make([][]string, len(dirs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelListings)
	for i, dir := range dirs {
		group.Go(func() error {
			inner, found, err := git.LocateTop(ctx, filepath.Join(repo.Dir, dir))
			if !found {
				return err
			}
			names, err := ListIgnored(ctx, git.Repo{Dir: inner.WorkTree, GitDir: inner.GitDir})
			lists[i] = text.Prefixed(dir+"/", names)
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(lists...), err
}

// findInnerRepos gives the result of git.InnerRepos without a status, which would look at every tracked file.
func findInnerRepos(ctx context.Context, repo git.Repo) (dirs []string, _ error) {
	out, err := repo.Pipe(ctx, nil, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
	// A record is "? PATH" or "TAG MODE ID STAGE\tPATH". The path of an untracked repository ends with a slash.
	for _, record := range git.Split(out, 0) {
		tag, rest, _ := strings.Cut(record, " ")
		if tag == "?" && strings.HasSuffix(rest, "/") {
			dirs = append(dirs, strings.TrimSuffix(rest, "/"))
		} else if tag != "?" && strings.HasPrefix(rest, git.ModeGitlink) {
			_, dir, _ := strings.Cut(rest, "\t")
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs), err
}
