package savedwork

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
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
	startRef     = landing.StartRef
	trackingRefs = landing.TrackingRefs + "/"
	droppedRefs  = "dropped/"
)

// workRefs names the refs that are not at a commit which the box was given, by the host or by a remote.
func workRefs(refs map[string]string, start string) []string {
	given := slices.AppendSeq([]string{start}, maps.Values(text.Under(refs, trackingRefs)))
	var names []string
	for name, id := range refs {
		isHead := name == headRef || strings.HasPrefix(name, nestedRefs) && strings.Count(name, "/") == 2 && strings.HasSuffix(name, "/"+headRef)
		switch {
		case slices.Contains(given, id), name == aboutRef:
		case isHead && branchAt(text.Under(refs, strings.TrimSuffix(name, headRef)), id, "") != "":
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// branchAt names a branch that is at a commit: the preferred one if that is, and "" if none is.
func branchAt(refs map[string]string, commit, preferred string) string {
	branches := text.Under(refs, branchRefs)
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
	return text.Under(refs, prefix+"/"), err
}

// deleteRefsUnder deletes the refs below a prefix, except those in kept. It removes stale locks, so no other process
// may write there.
func deleteRefsUnder(ctx context.Context, repo store.Repo, prefix string, kept map[string]string) error {
	if err := git.RemoveLocks(filepath.Join(repo.CommonDir, prefix)); err != nil {
		return err
	}
	return deleteRefs(ctx, repo, prefix+"/", func(name string) bool { return kept[strings.TrimPrefix(name, prefix+"/")] != "" })
}

// deleteRefs deletes the refs that match a pattern of `git for-each-ref`, except those for which keep returns true.
func deleteRefs(ctx context.Context, repo store.Repo, pattern string, keep func(name string) bool) error {
	refs, err := git.ListRefs(ctx, repo.Git(), pattern)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(refs)), keep)
	return git.UpdateRefs(ctx, repo.Git(), text.Prefixed("delete ", names)...)
}

// prefixOf is where a repository keeps the refs of the saved box of that id.
func prefixOf(id string, box store.Box, repo store.Repo) string {
	return refPrefix + id + strings.TrimPrefix(repo.Refs, landing.PrivateRefs+box.Name)
}

// isBoxRef reports whether a box may save a ref under this name.
func isBoxRef(name string) bool {
	return landing.IsLanded(name) || strings.HasPrefix(name, tagRefs) || isUncommitted(name)
}

func isUncommitted(name string) bool {
	return name == repoapi.WorkRef || slices.ContainsFunc([]string{repoapi.StashRefs, repoapi.WorktreeRefs, repoapi.AutostashRef},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
