package teleport

import (
	"context"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// ownTips lists each commit that the box's branch was at, here or at a remote. A reflog would expire.
const ownTips = "own-tips"

// NoteOwn records that the box's branch was at a commit, so that a later push may replace it.
func NoteOwn(repo store.Repo, commits ...string) error {
	if len(commits) == 0 {
		return nil
	}
	return addNoted(repo, ownTips, commits...)
}

// DropsOthers reports whether replacing old with commit at a remote would drop commits that were
// never on the box's branch. It also describes up to limit of them, if the host has them.
func DropsOthers(ctx context.Context, repo store.Repo, old, commit string, limit int) (drops bool, described []string, err error) {
	own, err := readNoted(repo, ownTips)
	if err != nil || slices.Contains(own, old) {
		return false, nil, err
	}
	host := repo.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1")
	// The host has all that was ever on the branch.
	present, err := git.Resolve(ctx, host, old+"^{commit}")
	if err != nil || present == "" {
		return true, nil, err
	}
	revisions := []string{old}
	for _, kept := range append(own, commit, repo.Refs+"/"+startRef, repo.Refs+"/heads/"+repo.Branch) {
		revisions = append(revisions, "^"+kept)
	}
	described, err = git.DescribeCommits(ctx, host, limit, git.Join(revisions, '\n'), "--ignore-missing", "--stdin")
	return len(described) > 0, described, err
}
