package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
)

// The names of a saved box's refs, in addition to those of a repoapi.RepoWork.
const (
	savedRefs = landing.SavedRefs
	// aboutRef is a commit that says whose work was saved, and when.
	aboutRef = "about"
	// teleportedRef holds the uncommitted work that the user had when the box was made.
	teleportedRef = "teleported"
	nestedRefs    = "nested/"

	// These have the same names as the refs of a live box.
	savedHead     = "HEAD"
	savedBranches = "heads/"
	savedTags     = "tags/"
	savedStart    = "start"
	savedTracking = "tracking/"
	savedDropped  = "dropped/"
)

// The names in a saved box's private folder.
const (
	savedArchive = "files.tar"
	savedResult  = "result"
)

// SavedBox is a box that has been destroyed. Its Box is the record that it had.
type SavedBox struct {
	store.Manifest
	// RefsOnly is set if it has no stored manifest, so that this one was made from its refs.
	RefsOnly bool

	state store.Store
}

// Dir is its private folder.
func (s SavedBox) Dir() string { return s.state.SavedDir(s.Box.ID) }

// ArchiveFile is the tar file with its private files, or "" if it has none.
func (s SavedBox) ArchiveFile() string {
	if s.Archive == nil {
		return ""
	}
	return filepath.Join(s.Dir(), savedArchive)
}

// HasStrayArchive is true if its folder has private files that no readable manifest lists.
func (s SavedBox) HasStrayArchive() bool {
	return s.Archive == nil && ondisk.Exists(filepath.Join(s.Dir(), savedArchive))
}

// SavedRefs names the refs that hold a box's work in one repository.
type SavedRefs struct {
	Repo store.Repo
	// Prefix and a slash come before each name in Refs.
	Prefix string
	Refs   []string
	// MadeInBox lists the repositories whose refs start with nested/.
	MadeInBox []store.SavedCopy
}

// Work lists the refs that hold more than the commit that the box began on, in each repository that has any.
func (s SavedBox) Work() []SavedRefs {
	var all []SavedRefs
	for i, saved := range s.Repos {
		found := SavedRefs{Repo: s.Box.Repos[i], Prefix: saved.Prefix, Refs: workRefs(saved.Refs, s.Box.Repos[i].Start)}
		found.MadeInBox = slices.DeleteFunc(slices.Clone(saved.Copies), func(c store.SavedCopy) bool { return c.Under == "" })
		if len(found.Refs) > 0 {
			all = append(all, found)
		}
	}
	return all
}

func workRefs(refs map[string]string, start string) []string {
	var names []string
	for name, id := range refs {
		isHead := name == savedHead || strings.HasPrefix(name, nestedRefs) && strings.Count(name, "/") == 2 && strings.HasSuffix(name, "/"+savedHead)
		switch {
		case id == start, name == aboutRef, strings.HasPrefix(name, savedTracking):
		case isHead && branchAt(refsUnder(refs, strings.TrimSuffix(name, savedHead)), id, "") != "":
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
	branches := refsUnder(refs, savedBranches)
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

// savedPrefix is where a repository keeps the refs of the saved box of that id.
func savedPrefix(id string, box store.Box, repo store.Repo) string {
	return savedRefs + id + strings.TrimPrefix(repo.Refs, "refs/agentbox/"+box.Name)
}

// resultDir is the live box's result folder until Finish has moved it.
func (s SavedBox) resultDir() string {
	if living := Dir(s.state, s.Box.ID); ondisk.Exists(living) {
		return living
	}
	return filepath.Join(s.Dir(), savedResult)
}

// Result is the work that the box had when it was destroyed. Its record's Refs are the saved ones.
func (s SavedBox) Result(ctx context.Context) (*Result, error) {
	box := s.Box
	box.Repos = slices.Clone(box.Repos)
	snapshots := map[string]repoapi.Snapshot{}
	for i, saved := range s.Repos {
		box.Repos[i].Refs = saved.Prefix
		if box.Repos[i].Gone() {
			continue
		}
		rebuild, err := rebuildOf(ctx, box.Repos[i], saved.Refs)
		if err != nil {
			return nil, err
		}
		snapshots[box.Repos[i].Path] = repoapi.Snapshot{Head: rebuild.Head, Work: rebuild.Work}
	}
	if s.Snapshot {
		return Open(ctx, box, s.resultDir())
	}
	return OpenCommits(ctx, box, s.resultDir(), snapshots)
}

// check fails if something that the manifest names is no longer there.
func (s SavedBox) check(ctx context.Context) error {
	for i, saved := range s.Repos {
		repo := s.Box.Repos[i]
		if repo.Gone() && (i == 0 || len(saved.Refs) > 0) {
			return fmt.Errorf("its commits are in the repository that was at %s\nIf you have moved that, run this command there", repo.WorkTree)
		}
		names := slices.Sorted(maps.Keys(saved.Refs))
		var ids []string
		for _, name := range names {
			if !git.IsID(saved.Refs[name]) {
				return fmt.Errorf("its manifest has %q for a commit", saved.Refs[name])
			}
			ids = append(ids, saved.Refs[name])
		}
		objects, err := git.LookupObjects(ctx, repo.Git(), ids...)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(objects, func(o git.Object) bool { return o.ID == "" }); i >= 0 {
			return fmt.Errorf("%s/%s has been deleted from %s, together with its commit", saved.Prefix, text.Line(names[i]), repo.WorkTree)
		}
	}
	return nil
}

// Remove deletes the refs and the private files. The manifest goes last, so a Remove that was killed can be repeated.
func (s SavedBox) Remove(ctx context.Context) error {
	for i, saved := range s.Repos {
		if repo := s.Box.Repos[i]; !repo.Gone() && strings.HasPrefix(saved.Prefix, savedRefs) {
			if err := deleteRefsUnder(ctx, repo, saved.Prefix, everyRef); err != nil {
				return err
			}
		}
	}
	err := errors.Join(os.RemoveAll(filepath.Join(s.Dir(), savedArchive)), os.RemoveAll(filepath.Join(s.Dir(), savedResult)))
	if err != nil {
		return err
	}
	return os.RemoveAll(s.Dir())
}
