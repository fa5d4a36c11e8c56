package savedwork

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
	"agentbox/teleport/relocate"
)

// Leftover is the private refs of a box in a project's repositories.
type Leftover struct {
	// Prefix is what the refs' names start with, and Box is the name of the box that they belonged to.
	Prefix, Box string

	repos []store.Repo
}

// Leftovers lists the private refs in the project's repositories, whether or not their boxes have a record.
func Leftovers(ctx context.Context, state store.Store, project teleport.Project) ([]Leftover, error) {
	repos, err := project.Repos(ctx, state, placeholderName)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, repo := range repos {
		refs, err := git.ListRefs(ctx, repo.Git(), landing.PrivateRefs)
		if err != nil {
			return nil, err
		}
		for ref := range refs {
			name, _, _ := strings.Cut(strings.Split(ref, "/")[2], "+")
			names[name] = true
		}
	}
	var all []Leftover
	for _, name := range slices.Sorted(maps.Keys(names)) {
		all = append(all, Leftover{Prefix: landing.PrivateRefs + name, Box: name, repos: reposOfBox(repos, name)})
	}
	return all, nil
}

// BoxID is the id of the box that the refs belonged to, or "" if there is no marker.
func (l Leftover) BoxID() string {
	for _, repo := range l.repos {
		if id := relocate.MarkedBox(repo); id != "" {
			return id
		}
	}
	return ""
}

// Remove deletes the refs. Their commits are saved first, since they may be all that is left of the box.
func (l Leftover) Remove(ctx context.Context, state store.Store) error {
	box := store.Box{ID: store.NewID(), Name: l.Box, Project: l.repos[0].WorkTree, Repos: slices.Clone(l.repos)}
	for i, repo := range box.Repos {
		start, err := git.Resolve(ctx, repo.Git(), repo.Refs+"/"+startRef)
		if err != nil {
			return err
		}
		box.Repos[i].Start = start
		box.Repos[i].Base = start
	}
	if _, err := SaveLanded(ctx, state, box, false); err != nil {
		return fmt.Errorf("save its commits: %w", err)
	}
	for _, repo := range box.Repos {
		if _, err := Release(ctx, repo); err != nil {
			return err
		}
	}
	return nil
}

// Release is landing.Release for a box that may have been killed while it changed its refs. The caller holds its landing lock.
func Release(ctx context.Context, repo store.Repo) (branchKept bool, err error) {
	if err := git.RemoveLocks(filepath.Join(repo.CommonDir, repo.Refs)); err != nil {
		return false, err
	}
	return landing.Release(ctx, repo)
}
