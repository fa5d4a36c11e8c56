package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

// SavedWork lists and finds the saved work of destroyed boxes.
type SavedWork struct{ store store.Store }

// Saved lists and finds the saved work of destroyed boxes.
func (h *Host) Saved() SavedWork { return SavedWork{store: h.Store} }

// ErrNotSaved means that no saved box matches.
var ErrNotSaved = errors.New("there is no saved box")

// List lists the saved boxes of the project that dir is in, and separately those of other
// projects, oldest first. It returns what it could read together with the error.
func (s SavedWork) List(ctx context.Context, dir string) (here, elsewhere []savedwork.Box, err error) {
	var projects []teleport.Project
	// Outside a project, all are elsewhere.
	project, notAProject := teleport.Locate(ctx, dir)
	if notAProject == nil {
		projects = append(projects, project)
	}
	all, err := savedwork.List(ctx, s.store, projects...)
	for _, saved := range all {
		if notAProject == nil && isWithin(project, saved.Box.Project) && !saved.Box.Repos[0].Replaced {
			here = append(here, saved)
		} else {
			elsewhere = append(elsewhere, saved)
		}
	}
	return here, elsewhere, err
}

// isWithin reports whether project is the one at root, or a subfolder of it that has no git.
func isWithin(project teleport.Project, root string) bool {
	return project.Root == root || project.IsPlain() && strings.HasPrefix(project.Root, root+"/")
}

// ListAll lists the saved boxes of all projects. It also searches each known project for boxes that have only refs.
func (s SavedWork) ListAll(ctx context.Context, dir string) ([]savedwork.Box, error) {
	dirs := s.store.Answers.Projects()
	// The last savedwork.List reports the saved boxes that cannot be read.
	boxes, _ := s.store.List()
	for _, box := range boxes {
		dirs = append(dirs, box.Project)
	}
	saved, _ := savedwork.List(ctx, s.store)
	for _, old := range saved {
		dirs = append(dirs, old.Box.Project)
	}
	slices.Sort(dirs)
	var projects []teleport.Project
	for _, dir := range append([]string{dir}, slices.Compact(dirs)...) {
		project, err := teleport.Locate(ctx, dir)
		if err == nil && !slices.ContainsFunc(projects, func(p teleport.Project) bool { return p.Root == project.Root }) {
			projects = append(projects, project)
		}
	}
	return savedwork.List(ctx, s.store, projects...)
}

// Find returns the saved box that reference stands for, as seen from dir: the newest of that name, in
// this project if it has one, or else the start of an id. An empty reference is the project's only saved box.
// If there is none, the error is ErrNotSaved.
func (s SavedWork) Find(ctx context.Context, dir, reference string) (savedwork.Box, error) {
	here, elsewhere, unreadable := s.List(ctx, dir)
	saved, err := pickSaved(here, elsewhere, reference)
	if errors.Is(err, ErrNotSaved) {
		err = errors.Join(err, unreadable)
	}
	return saved, err
}

func pickSaved(here, elsewhere []savedwork.Box, reference string) (savedwork.Box, error) {
	matches := here
	if reference != "" {
		matches = nil
		for _, saved := range slices.Backward(slices.Concat(elsewhere, here)) {
			if strings.EqualFold(saved.Box.Name, reference) || saved.Box.ID == reference {
				return saved, nil
			} else if startsID(reference, saved.Box) {
				matches = append(matches, saved)
			}
		}
	}
	var described []string
	for _, saved := range matches {
		described = append(described, saved.Box.Name+" ("+saved.Box.ID+")")
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return savedwork.Box{}, fmt.Errorf("name one of these saved boxes: %s", text.Some(described, 10))
	case reference == "":
		return savedwork.Box{}, fmt.Errorf("%w in this project\n`agentbox ls --saved -g` lists them all", ErrNotSaved)
	}
	return savedwork.Box{}, fmt.Errorf("%w %q\n`agentbox ls --saved -g` lists them all", ErrNotSaved, reference)
}
