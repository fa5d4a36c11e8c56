package savedwork

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// rebuildOf reads the state of a repository in the box from its saved refs.
// Uncommitted work that fits no work tree of the new box becomes a branch under saved/.
func rebuildOf(ctx context.Context, repo store.Repo, refs map[string]string) (teleport.Rebuild, error) {
	r := teleport.Rebuild{Refs: map[string]string{}, Work: refs[repoapi.WorkRef]}
	workHead, staged, err := parentsOfWork(ctx, repo.Git(), r.Work)
	if err != nil {
		return r, err
	}
	r.Staged = staged
	r.Head = refs[headRef]
	switch {
	case r.Work != "" && r.Head == "":
		r.Head = workHead
	case r.Work != "" && r.Head != workHead:
		r.Refs["refs/heads/saved/"+repoapi.WorkRef] = r.Work
		r.Work = ""
		r.Staged = ""
	case r.Head == "":
		r.Head = likelyHead(repo, refs)
	}
	r.Branch = branchAt(refs, r.Head, repo.Branch)
	if r.Head == repo.Start && refs[branchRefs+repo.Branch] == "" && refs[headRef] == "" {
		r.Branch = repo.Branch
	}

	// This puts stashes/9 before stashes/10, and an autostash before both.
	names := slices.SortedFunc(maps.Keys(refs), func(a, b string) int {
		return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, branchRefs), strings.HasPrefix(name, tagRefs):
			r.Refs["refs/"+name] = refs[name]
		case strings.HasPrefix(name, repoapi.WorktreeRefs):
			r.Refs["refs/heads/saved/"+name] = refs[name]
		case strings.HasPrefix(name, repoapi.StashRefs), strings.HasPrefix(name, repoapi.AutostashRef):
			r.Stashes = append(r.Stashes, refs[name])
		}
	}
	return r, nil
}

// likelyHead is for refs from an earlier release, which left HEAD out if it was on a branch.
func likelyHead(repo store.Repo, refs map[string]string) string {
	branches := text.Under(refs, branchRefs)
	if len(branches) == 0 {
		return repo.Start
	}
	return cmp.Or(branches[repo.Branch], branches[slices.Min(slices.Collect(maps.Keys(branches)))])
}

// parentsOfWork returns the HEAD that a commit of uncommitted work is on, and its commit of the index. Either may be empty.
func parentsOfWork(ctx context.Context, repo git.Repo, commit string) (head, staged string, err error) {
	if commit == "" {
		return "", "", nil
	}
	out, err := repo.Pipe(ctx, nil, "rev-list", "--no-walk=unsorted", "--format=%an %s", commit+"^@", "--")
	// Each parent has a line with its id, and one in the format.
	for pair := range slices.Chunk(git.Split(out, '\n'), 2) {
		id := strings.TrimPrefix(pair[0], "commit ")
		if pair[len(pair)-1] == "agentbox "+repoapi.StagedSubject {
			staged = id
		} else {
			head = id
		}
	}
	return head, staged, err
}
