package savedwork

import (
	"context"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// The names of a saved box's refs, in addition to those of a repoapi.RepoWork.
const (
	refPrefix = landing.SavedRefs
	// aboutRef is a commit that says whose work was saved, and when.
	aboutRef = "about"
	// teleportedRef holds the uncommitted work that the user had when the box was made.
	teleportedRef = "teleported"
	nestedRefs    = "nested/"

	// These have the same names as the refs of a live box.
	headRef      = "HEAD"
	branchRefs   = "heads/"
	tagRefs      = "tags/"
	startRef     = "start"
	trackingRefs = "tracking/"
	droppedRefs  = "dropped/"
)

func workRefs(refs map[string]string, start string) []string {
	var names []string
	for name, id := range refs {
		isHead := name == headRef || strings.HasPrefix(name, nestedRefs) && strings.Count(name, "/") == 2 && strings.HasSuffix(name, "/"+headRef)
		switch {
		case id == start, name == aboutRef, strings.HasPrefix(name, trackingRefs):
		case isHead && branchAt(refsUnder(refs, strings.TrimSuffix(name, headRef)), id, "") != "":
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// refsUnder returns the refs whose names start with prefix, named without it.
func refsUnder(refs map[string]string, prefix string) map[string]string {
	under := map[string]string{}
	for name, id := range refs {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			under[rest] = id
		}
	}
	return under
}

// branchAt names a branch that is at a commit: the preferred one if that is, and "" if none is.
func branchAt(refs map[string]string, commit, preferred string) string {
	branches := refsUnder(refs, branchRefs)
	for _, name := range append([]string{preferred}, slices.Sorted(maps.Keys(branches))...) {
		if commit != "" && branches[name] == commit {
			return name
		}
	}
	return ""
}

// readRefsUnder reads a repository's refs below a prefix, named without it.
func readRefsUnder(ctx context.Context, repo store.Repo, prefix string) (map[string]string, error) {
	refs, err := git.ListRefs(ctx, repo.Git(), prefix+"/")
	return refsUnder(refs, prefix+"/"), err
}

// deleteRefsUnder deletes the chosen refs below a prefix. It removes stale locks, so no other process may write there.
func deleteRefsUnder(ctx context.Context, repo store.Repo, prefix string, which func(name string) bool) error {
	if err := landing.RemoveRefLocks(repo, prefix); err != nil {
		return err
	}
	refs, err := readRefsUnder(ctx, repo, prefix)
	if err != nil {
		return err
	}
	var deletions []string
	for name := range refs {
		if which(name) {
			deletions = append(deletions, "delete "+prefix+"/"+name)
		}
	}
	return git.UpdateRefs(ctx, repo.Git(), deletions...)
}

func everyRef(string) bool { return true }

// prefixOf is where a repository keeps the refs of the saved box of that id.
func prefixOf(id string, box store.Box, repo store.Repo) string {
	return refPrefix + id + strings.TrimPrefix(repo.Refs, "refs/agentbox/"+box.Name)
}

// isBoxRef reports whether a box may save a ref under this name.
func isBoxRef(name string) bool {
	return landing.IsLanded(name) || strings.HasPrefix(name, tagRefs) || isUncommitted(name)
}

func isUncommitted(name string) bool {
	return name == repoapi.WorkRef || slices.ContainsFunc([]string{repoapi.StashRefs, repoapi.WorktreeRefs, repoapi.AutostashRef},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
