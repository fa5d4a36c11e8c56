package git

import (
	"context"
	"path/filepath"
	"strings"

	"agentbox/internal/ondisk"
)

// ExistingIDs returns the ids of those names that the repository has an object for.
func ExistingIDs(ctx context.Context, repo Repo, names ...string) (ids []string, err error) {
	objects, err := LookupObjects(ctx, repo, names...)
	for _, object := range objects {
		if object.ID != "" {
			ids = append(ids, object.ID)
		}
	}
	return ids, err
}

// HasAll reports whether the repository has all of ids, without fetching any.
func HasAll(ctx context.Context, repo Repo, ids []string) (bool, error) {
	existing, err := ExistingIDs(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), ids...)
	return len(existing) == len(ids), err
}

// OnRemotes reports whether a repository's tracking refs reach all of commits.
func OnRemotes(ctx context.Context, repo Repo, commits []string) (bool, error) {
	present, err := HasAll(ctx, repo, commits)
	if err != nil || !present {
		return false, err
	}
	out, err := repo.Pipe(ctx, Join(commits, '\n'), "rev-list", "-1", "--stdin", "--not", "--remotes")
	return err == nil && out == "", err
}

// ShallowCommits lists where the history of a shallow repository ends.
func ShallowCommits(commonDir string) ([]string, error) {
	content, err := ondisk.ReadOptional(filepath.Join(commonDir, "shallow"))
	return strings.Fields(string(content)), err
}
