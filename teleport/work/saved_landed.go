package work

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
	"agentbox/teleport/relocate"
)

// SaveLanded saves what the host has of a box whose machine cannot be read: its landed commits, and its backups. With
// discard, it deletes the uncommitted work from a destroy that did not finish. It returns nil if there is nothing to
// save. The caller holds the landing lock.
func SaveLanded(ctx context.Context, state store.Store, box store.Box, discard bool) (*SavedBox, error) {
	s := newSavedBox(state, box, box.ID)
	if whole, err := ReadSaved(state, box.ID); err == nil && !discard {
		if isUpToDate(ctx, whole.Manifest) {
			return &whole, nil
		}
		if box.State == store.Saved {
			return &whole, whole.addNewCommits(ctx)
		}
	}
	if discard {
		if err := s.discardFiles(); err != nil {
			return nil, err
		}
	}
	for i, repo := range box.Repos {
		if repo.Gone() {
			continue
		}
		if err := s.collectRefs(ctx, i, discard); err != nil {
			return nil, err
		}
	}
	if len(s.Work()) == 0 {
		return nil, s.Remove(ctx)
	}
	if err := s.writeRefs(ctx); err != nil {
		return nil, err
	}
	// On a full disk the refs are enough: a box can be listed and restored without its manifest.
	s.RefsOnly = s.writeManifest() != nil
	return &s, nil
}

// isUpToDate reports whether nothing has landed since a manifest was written.
func isUpToDate(ctx context.Context, manifest store.Manifest) bool {
	for i, repo := range manifest.Box.Repos {
		live, err := readRefsUnder(ctx, repo, repo.Refs)
		if err != nil && !repo.Gone() {
			return false
		}
		for name, id := range live {
			if landing.IsLanded(name) && manifest.Repos[i].Landing[name] != id {
				return false
			}
		}
	}
	return true
}

// addNewCommits saves the commits that landed after the box was saved, as when its services kept running after a killed
// destroy.
func (s *SavedBox) addNewCommits(ctx context.Context) error {
	for i, repo := range s.Box.Repos {
		if repo.Gone() {
			continue
		}
		later, err := landing.DroppedRefs(ctx, repo, s.Repos[i].Refs, nil)
		if err != nil {
			return err
		}
		maps.Copy(s.Repos[i].Refs, later)
	}
	if err := s.writeRefs(ctx); err != nil {
		return err
	}
	return s.state.PutManifest(s.Manifest)
}

// discardFiles removes every copy of the box's uncommitted files, which also makes room for the manifest.
func (s *SavedBox) discardFiles() error {
	snapshots, err := fs.Glob(os.DirFS(s.resultDir()), "*/kept")
	for _, name := range snapshots {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.resultDir(), name)))
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(s.Dir(), savedArchive)))
}

// collectRefs combines the refs of an earlier destroy, of a backup and of the last landing. Each overrides the one
// before.
func (s *SavedBox) collectRefs(ctx context.Context, i int, discard bool) (err error) {
	repo := s.Box.Repos[i]
	saved := &s.Repos[i]
	if saved.Refs, err = readRefsUnder(ctx, repo, saved.Prefix); err != nil {
		return err
	}
	if discard {
		maps.DeleteFunc(saved.Refs, func(name, _ string) bool {
			return isUncommitted(name) || name == teleportedRef || strings.HasPrefix(name, nestedRefs)
		})
	}
	for _, kept := range s.Box.Kept {
		if kept.Path != repo.Path {
			continue
		}
		interim, err := readRefsUnder(ctx, repo, kept.Prefix)
		if err != nil {
			return err
		}
		maps.Copy(saved.Refs, interim)
	}
	if saved.Copies, err = copiesIn(ctx, repo, saved.Refs); err != nil {
		return err
	}
	landed, err := readRefsUnder(ctx, repo, repo.Refs)
	if err != nil {
		return err
	}
	maps.DeleteFunc(landed, func(name, _ string) bool { return !landing.IsLanded(name) })
	var replaced []string
	for name, id := range saved.Refs {
		if len(landed) > 0 && landing.IsLanded(name) {
			replaced = append(replaced, id)
			delete(saved.Refs, name)
		}
	}
	maps.Copy(saved.Refs, landed)
	if err := s.addLanded(ctx, i, replaced...); err != nil {
		return err
	}
	return deleteRefsUnder(ctx, repo, saved.Prefix, func(name string) bool { return saved.Refs[name] == "" })
}

// Backup saves the refs of a live box, and deletes its earlier backups. Each backup has its own refs, so that it never
// mixes with an older one.
func Backup(ctx context.Context, state store.Store, fetcher *landing.Fetcher, box store.Box) ([]SavedRefs, error) {
	round := store.NewID()
	s := newSavedBox(state, box, box.ID+"-"+round)
	if _, err := s.fetchRepos(ctx, fetcher, false); err != nil {
		return nil, errors.Join(err, s.Remove(context.WithoutCancel(ctx)))
	}
	if err := s.writeRefs(ctx); err != nil {
		return nil, err
	}
	return s.Work(), DropInterim(ctx, box, round)
}

// DropInterim deletes a box's backups, except the one with the given id, which may be empty.
func DropInterim(ctx context.Context, box store.Box, except string) error {
	for _, repo := range box.Repos {
		if repo.Gone() {
			continue
		}
		prefix := savedRefs + box.ID + "-"
		refs, err := git.ListRefs(ctx, repo.Git(), prefix+"*/**")
		if err != nil {
			return err
		}
		var deletions []string
		for name := range refs {
			if except == "" || !strings.HasPrefix(name, prefix+except) {
				deletions = append(deletions, "delete "+name)
			}
		}
		if err := git.UpdateRefs(ctx, repo.Git(), deletions...); err != nil {
			return err
		}
	}
	return nil
}

// Leftover is the private refs of a box in a project's repositories.
type Leftover struct {
	// Prefix is what the refs' names start with, and Box is the name of the box that they were of.
	Prefix, Box string

	repos []store.Repo
}

// Leftovers lists the private refs in the project's repositories, whether or not their boxes are on record.
func Leftovers(ctx context.Context, state store.Store, project teleport.Project) ([]Leftover, error) {
	repos, err := project.Repos(ctx, state, placeholderName)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, repo := range repos {
		refs, err := git.ListRefs(ctx, repo.Git(), "refs/agentbox/")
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
		all = append(all, Leftover{Prefix: "refs/agentbox/" + name, Box: name, repos: reposOfBox(repos, name)})
	}
	return all, nil
}

// BoxID is the id of the box that the refs were of, or "" if no marker says.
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
		start, err := git.Resolve(ctx, repo.Git(), repo.Refs+"/"+savedStart)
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
func Release(ctx context.Context, repo store.Repo) (branchRemains bool, err error) {
	if err := landing.RemoveRefLocks(repo, repo.Refs); err != nil {
		return false, err
	}
	return landing.Release(ctx, repo)
}
