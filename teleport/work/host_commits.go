package work

import (
	"context"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// maxCommits bounds a listing of commits.
const maxCommits = 10000

// landedHead is the box's HEAD as it last landed. It is empty before the first commit.
func landedHead(ctx context.Context, repo store.Repo) (string, error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	return git.Resolve(ctx, repo.Git(), repo.Refs+"/HEAD")
}

// hostCommits describes the history that the host has. It uses only the host's own refs and what the relay has seen
// at remotes, since a box could hide commits behind a forged remote-tracking ref.
type hostCommits struct {
	head git.Head
	// upstreamRef is the upstream of the current branch, and upstream is its commit. Both may be empty.
	upstreamRef, upstream string
	// known are the tips of the history that is not the box's work, or that is already merged.
	known []string
	// dropped are the tips of the commits that had landed, and that the box has since rewritten or deleted.
	dropped []string
}

// readHostCommits reads the host's refs. If sinceStart is set, it returns only the box's start.
func readHostCommits(ctx context.Context, repo store.Repo, sinceStart bool) (h hostCommits, err error) {
	h.known = git.NonEmpty(repo.Start)
	if sinceStart || repo.Plain {
		return h, nil
	}
	if h.head, err = git.ReadHead(ctx, repo.Git()); err != nil {
		return h, err
	}
	pinned := repo.Refs + "/tracking/"
	dropped := repo.Refs + "/dropped/"
	published, err := landing.PublishedCommits(ctx, repo)
	if err != nil {
		return h, err
	}
	publishedRefs := repo.Refs + "/" + landing.PublishedRefs
	patterns := append([]string{"refs/remotes", pinned + "remotes", publishedRefs, dropped}, git.NonEmpty(h.head.Ref)...)
	out, err := repo.Git().Pipe(ctx, nil, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(upstream)"}, patterns...)...)
	if err != nil {
		return h, err
	}
	ids := map[string]string{}
	var followed []string
	for _, line := range git.Split(out, '\n') {
		fields := strings.Split(line, " ")
		ids[fields[0]] = fields[1]
		if fields[0] == h.head.Ref {
			h.upstreamRef = fields[2]
		} else if strings.HasPrefix(fields[0], publishedRefs) {
			published = append(published, fields[1])
		} else if name, isPinned := strings.CutPrefix(fields[0], pinned); isPinned && !tracksBoxBranch(name) {
			h.known = append(h.known, fields[1])
			followed = append(followed, "refs/"+name)
		} else if strings.HasPrefix(fields[0], dropped) {
			h.dropped = append(h.dropped, fields[1])
		}
	}
	// What a box has pushed to its own branch still needs a review.
	for _, name := range append(followed, h.upstreamRef) {
		if ids[name] != "" && !strings.HasSuffix(name, "/"+repo.Branch) && !tracksBoxBranch(name) {
			h.known = append(h.known, ids[name])
		}
	}
	h.known = append(h.known, published...)
	// The box's HEAD may have visited such a commit on a base branch.
	h.dropped = slices.DeleteFunc(h.dropped, func(id string) bool { return slices.Contains(published, id) })
	h.upstream = ids[h.upstreamRef]
	h.known = append(h.known, git.NonEmpty(h.head.Commit)...)
	return h, nil
}

// tracksBoxBranch reports whether a remote-tracking ref follows a branch that agentbox created for any box.
func tracksBoxBranch(ref string) bool {
	_, remoteAndBranch, _ := strings.Cut(ref, "remotes/")
	return strings.Contains(remoteAndBranch, "/"+landing.BranchPrefix)
}

// Unpublished counts the commits that the box started from and still has, and that no remote is known to have.
func (r *Repo) Unpublished(ctx context.Context) (int, error) {
	if r.Plain || r.Start == "" {
		return 0, nil
	}
	count, err := git.CountCommits(ctx, r.git, r.Start, "--remotes")
	if err != nil || count == 0 {
		return 0, err
	}
	dropped, err := git.CountCommits(ctx, r.git, r.Start, "--remotes", r.Head)
	return count - dropped, err
}
