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

// A marker is an empty file in a repository, named after the id of the box that was made from it. The store holds a
// hard link to it. Moving the repository keeps the link and copying it does not, so the link identifies the original.
// The link count shows whether the original still exists.
const markerPrefix = "box-"

// original is what the marker's link shows about the repository that a box was made from.
type original int

const (
	// neverMarked: the box has no marker yet. notLinked: the repository and the store are on different file systems.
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

// MarkedBox returns the id of the box whose marker is in repo's notes folder, or "".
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

// isMarked reports whether repo has the box's marker, and the store's link to it is up to date.
func isMarked(state store.Store, repo store.Repo, id string) bool {
	marker, err := os.Stat(markerPath(repo, id))
	if err != nil || linkCount(marker) > 1 {
		return err == nil
	}
	known, _ := originalOf(state, id)
	return known == notLinked
}

// Mark writes the box's marker into its repository. It also recreates the start ref where that is missing, as in a new
// clone.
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
