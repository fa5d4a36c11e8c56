package teleport

import (
	"context"
	"fmt"
	"strconv"

	"agentbox/internal/store"
)

// landedTip is the box's branch as it last landed, whether or not the visible branch has followed.
// It is empty if the box has no such branch.
func landedTip(ctx context.Context, repo store.Repo) (string, error) {
	if err := checkPresent(repo); err != nil {
		return "", err
	}
	return repo.Git().Resolve(ctx, repo.Refs+"/heads/"+repo.Branch)
}

// gone reports whether the user has moved or removed the repository on the host.
func gone(repo store.Repo) bool { return !exists(repo.GitDir) || !exists(repo.WorkTree) }

func checkPresent(repo store.Repo) error {
	if gone(repo) {
		return fmt.Errorf("the repository is no longer at %s", repo.WorkTree)
	}
	return nil
}

// newCommits selects, for git log and its kin, the commits that the box has added to its branch.
func newCommits(repo store.Repo, tip string) string {
	if repo.Start == "" {
		return tip
	}
	return repo.Start + ".." + tip
}

// CountCommits counts the commits that the box has added to its branch.
func CountCommits(ctx context.Context, repo store.Repo) (int, error) {
	tip, err := landedTip(ctx, repo)
	if err != nil || tip == "" {
		return 0, err
	}
	count, err := repo.Git().Output(ctx, "rev-list", "--count", newCommits(repo, tip), "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}
