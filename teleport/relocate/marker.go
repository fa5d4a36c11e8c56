package relocate

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// A marker is an empty file, named after a box's id, that shows which repository the box belongs to.
// The store has a hard link to it. A rename keeps the two one file and a copy does not, so the link
// tells the original from its copies, and its count tells whether the original still exists.
const markerPrefix = "box-"

// original says what is known of the repository that a box was made from.
type original int

const (
	// neverMarked is a box that has no marker yet, and notLinked one whose repository is on another disk than the store.
	neverMarked original = iota
	notLinked
	stillExists
	deleted
)

// markedRepo is the index of the repository that holds a box's marker, or -1 for a project without git.
func markedRepo(box store.Box) int {
	return slices.IndexFunc(box.Repos, func(repo store.Repo) bool { return !repo.Plain })
}

func markerPath(repo store.Repo, id string) string {
	return filepath.Join(landing.NotesDir(repo), markerPrefix+id)
}

// MarkedBox is the id of the box whose marker is beside repo's private refs, or "".
func MarkedBox(repo store.Repo) string {
	notes, _ := os.ReadDir(landing.NotesDir(repo)) // There are often none.
	for _, file := range notes {
		if id, ok := strings.CutPrefix(file.Name(), markerPrefix); ok {
			return id
		}
	}
	return ""
}

func markerLink(state store.Store, id string) string { return state.Path("work", id, "repository") }

func linkCount(info os.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Nlink) //nolint:unconvert // Its type differs between systems.
}

func originalOf(state store.Store, id string) (original, os.FileInfo) {
	info, err := os.Stat(markerLink(state, id))
	switch {
	case err != nil:
		return neverMarked, nil
	case info.Size() > 0:
		return notLinked, info
	case linkCount(info) > 1:
		return stillExists, info
	}
	return deleted, info
}

// isMarked reports whether repo has the box's marker, and the marker needs no new link.
func isMarked(state store.Store, repo store.Repo, id string) bool {
	marker, err := os.Stat(markerPath(repo, id))
	if err != nil || linkCount(marker) > 1 {
		return err == nil
	}
	known, _ := originalOf(state, id)
	return known == notLinked
}

// Mark notes that the repositories on record are the box's. It also pins the start in one that is new to the box.
func Mark(ctx context.Context, state store.Store, box store.Box) error {
	for _, repo := range box.Repos {
		if err := pinStart(ctx, repo); err != nil {
			return err
		}
	}
	repo := box.Repos[markedRepo(box)]
	if err := os.MkdirAll(landing.NotesDir(repo), 0o777); err != nil {
		return err
	}
	marker := markerPath(repo, box.ID)
	link := markerLink(state, box.ID)
	if err := os.WriteFile(marker, nil, 0o666); err != nil {
		return err
	}
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	if os.Link(marker, link) == nil {
		return nil
	}
	return os.WriteFile(link, []byte("not linked\n"), 0o600)
}

func pinStart(ctx context.Context, repo store.Repo) error {
	ref := repo.Refs + "/" + landing.StartRef
	if repo.Start == "" || repo.Gone() || ondisk.Exists(filepath.Join(repo.CommonDir, ref)) {
		return nil
	}
	objects, err := git.LookupObjects(ctx, repo.Git().WithEnv("GIT_NO_LAZY_FETCH=1"), ref, repo.Start)
	if err != nil || objects[0].ID != "" || objects[1].ID == "" {
		return err
	}
	return git.UpdateRefs(ctx, repo.Git(), "update "+ref+" "+repo.Start)
}
