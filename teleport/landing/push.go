package landing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// tipsList names the list of all commits that the box's branch has pointed at, on the host or at a remote. It is a
// file because a reflog would expire.
const tipsList = "own-tips"

// RecordTips records that the box's branch pointed at these commits, so that a later push may overwrite them.
func RecordTips(repo store.Repo, commits ...string) error {
	return appendToList(repo, tipsList, commits...)
}

// DropsOthers reports whether replacing old with commit at a remote would drop commits that were never on the box's
// branch. It also describes up to limit of them, if host, which runs git in repo, can read them.
func DropsOthers(ctx context.Context, repo store.Repo, host git.Repo, old, commit string, limit int) (drops bool, described []string, err error) {
	tips, err := readList(repo, tipsList)
	if err != nil || slices.Contains(tips, old) {
		return false, nil, err
	}
	// The host has every commit that was ever on the branch, so an unknown commit is someone else's.
	present, err := git.Resolve(ctx, host, old+"^{commit}")
	if err != nil || present == "" {
		return true, nil, err
	}
	revisions := append([]string{old}, git.Excluded(append(tips, commit, repo.Refs+"/"+StartRef, repo.Refs+"/heads/"+repo.Branch)...)...)
	const withAuthor = "--format=  %h %<(20,trunc)%an %<(72,trunc)%s"
	described, err = git.DescribeCommits(ctx, host, limit, git.Join(revisions, '\n'), withAuthor, "--ignore-missing", "--stdin")
	return len(described) > 0, described, err
}

// RecordedTips lists the commits that RecordTips recorded.
func RecordedTips(repo store.Repo) ([]string, error) { return readList(repo, tipsList) }

// UnpushedSubmodules finds what `git push --recurse-submodules=check` of a commit would refuse in the box.
func UnpushedSubmodules(ctx context.Context, client *link.Client, repo store.Repo, commit, remote string) ([]repoapi.Unpushed, error) {
	found, err := repoapi.OpUnpushed.Call(ctx, client, repoapi.UnpushedRequest{Path: repo.Path, Commit: commit, Remote: remote})
	if len(found) > repoapi.MaxRepos {
		return nil, fmt.Errorf("the box has more than %d submodules with unpushed commits", repoapi.MaxRepos)
	}
	for _, submodule := range found {
		if len(submodule.Commits) == 0 || slices.ContainsFunc(submodule.Commits, func(id string) bool { return !git.IsID(id) }) {
			return nil, errors.New("the box's list of submodules is malformed")
		}
	}
	return found, err
}
