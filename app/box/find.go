package box

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/spelling"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/relocate"
	"agentbox/teleport/work"
)

// Boxes lists and finds boxes, and reports their state and results.
type Boxes struct{ host *Host }

// Boxes lists and finds boxes, and reports their state and results.
func (h *Host) Boxes() Boxes { return Boxes{host: h} }

// List reads every box, as Store.List does. It first updates the record of each box whose repository
// has moved to dir or near it, or whose linked worktree has been removed.
func (b Boxes) List(ctx context.Context, dir string) ([]store.Box, error) {
	boxes, unreadable := b.host.Store.List()
	locator := &relocate.Locator{Store: b.host.Store, Dir: dir}
	for i, box := range boxes {
		located, err := b.host.Lander().Locate(ctx, box, locator)
		if err != nil {
			// A command about this box reports the error.
			continue
		}
		boxes[i] = located
		if located.Project != box.Project {
			b.afterMove(ctx, box, located)
		}
	}
	return boxes, unreadable
}

// afterMove does the steps after a repository's move that must not hold the landing lock.
func (b Boxes) afterMove(ctx context.Context, before, after store.Box) {
	b.host.Notice("Box %s now belongs to %s, and no longer to %s.", after.Name, after.Project, before.Project)
	if teleport.SameCheckout(before, after) {
		if err := b.host.Writer().FollowMove(ctx, before, after, teleport.PathIsFree(before.Project)); err != nil {
			b.host.Notice("Earlier changes to the checkout cannot be undone here: %v", err)
		}
	}
	if after.State == store.Running && !b.host.Relay.InRelay {
		// Have the relay land what the box has committed meanwhile.
		if err := b.host.Relay.Ready(ctx, after.ID); err != nil {
			b.host.Notice("Its commits land with the next command about it: %v", err)
		}
	}
}

// InProject returns the boxes of the project that dir is in: the innermost that has any.
func InProject(boxes []store.Box, dir string) []store.Box {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	// Leave out a box whose repository has been replaced by another at the same path.
	boxes = slices.DeleteFunc(slices.Clone(boxes), func(box store.Box) bool { return len(box.Repos) > 0 && box.Repos[0].Replaced })
	var project string
	for _, box := range boxes {
		if ondisk.Within(box.Project, dir) && len(box.Project) > len(project) {
			project = box.Project
		}
	}
	return slices.DeleteFunc(boxes, func(box store.Box) bool { return box.Project != project })
}

// Find returns the box that reference stands for, as seen from dir: an index in the project's
// list, a name, or the start of an id. An empty reference is the project's only box.
// It first repairs any of the box's refs whose objects are missing.
func (b Boxes) Find(dir, reference string) (store.Box, error) {
	ctx := context.Background()
	box, err := b.findLiving(ctx, dir, reference)
	if errors.Is(err, errNoBoxHere) {
		if saved, _, _ := b.host.Saved().List(ctx, dir); len(saved) > 0 {
			return box, fmt.Errorf("%w\n`agentbox restore %s` makes the last destroyed one again", err, saved[len(saved)-1].Box.Name)
		}
	}
	if errors.Is(err, errNoBox) {
		if saved, notSaved := b.host.Saved().Find(ctx, dir, reference); notSaved == nil {
			return box, fmt.Errorf("%w %q: it was destroyed\n`agentbox restore %s` makes it again", errNoBox, reference, saved.Box.Name)
		}
	}
	return box, err
}

func (b Boxes) findLiving(ctx context.Context, dir, reference string) (store.Box, error) {
	all, unreadable := b.List(ctx, dir)
	box, err := pick(all, unreadable, dir, reference)
	if err != nil {
		return box, err
	}
	if err := b.Repair(ctx, box); err != nil {
		b.host.Notice("%v", err)
	}
	return box, nil
}

var (
	errNoBox     = errors.New("there is no box")
	errNoBoxHere = errors.New("this project has no box\nMake one with `agentbox claude`, or name one from `agentbox ls -g`")
)

// pick is Find among the given boxes. unreadable is the error of their listing.
func pick(all []store.Box, unreadable error, dir, reference string) (store.Box, error) {
	matches := InProject(all, dir)
	if index, err := strconv.Atoi(reference); err == nil && index >= 1 && index <= len(matches) {
		return matches[index-1], nil
	}
	if i := slices.IndexFunc(all, func(box store.Box) bool { return strings.EqualFold(box.Name, reference) }); i >= 0 {
		return all[i], nil
	}
	if reference != "" {
		matches = slices.DeleteFunc(slices.Clone(all), func(box store.Box) bool { return !startsID(reference, box) })
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1 && reference == "":
		return store.Box{}, fmt.Errorf("this project has several boxes, so name one: %s", names(matches))
	case len(matches) > 1:
		return store.Box{}, fmt.Errorf("%q starts the ids of several boxes: %s", reference, names(matches))
	case reference == "" && len(all) > 0:
		return store.Box{}, errors.Join(fmt.Errorf("%w: %s", errNoBoxHere, names(all)), unreadable)
	case reference == "":
		return store.Box{}, errors.Join(errNoBoxHere, unreadable)
	}
	return store.Box{}, errors.Join(notFound(reference, all), unreadable)
}

// NotFoundError is a reference that stands for no living box.
type NotFoundError struct {
	Reference string
	// Nearest is the name of the box that a mistyped reference most likely stands for, if any.
	Nearest string
}

func (e NotFoundError) Unwrap() error { return errNoBox }

func (e NotFoundError) Error() string {
	return fmt.Sprintf("%v %q\n`agentbox ls -g` lists them all", errNoBox, e.Reference)
}

// notFound takes the reference for the start of a name, or else for a misspelling.
func notFound(reference string, all []store.Box) NotFoundError {
	var known, started []string
	for _, box := range all {
		known = append(known, box.Name)
		if strings.HasPrefix(box.Name, reference) {
			started = append(started, box.Name)
		}
	}
	if len(started) == 1 {
		return NotFoundError{Reference: reference, Nearest: started[0]}
	}
	return NotFoundError{Reference: reference, Nearest: spelling.Nearest(reference, known)}
}

func startsID(reference string, box store.Box) bool {
	return len(reference) >= minIDPrefix && strings.HasPrefix(box.ID, reference)
}

func names(boxes []store.Box) string {
	var all []string
	for _, box := range boxes {
		all = append(all, box.Name)
	}
	return text.Some(all, 10)
}

// findAny returns the living box that reference stands for, as Find does, or else the result of the saved box of that name.
// An empty reference never finds a saved box.
func (b Boxes) findAny(ctx context.Context, dir, reference string) (living store.Box, saved *work.Result, err error) {
	living, err = b.findLiving(ctx, dir, reference)
	if !errors.Is(err, errNoBox) {
		return living, nil, err
	}
	found, savedErr := b.host.Saved().Find(ctx, dir, reference)
	if errors.Is(savedErr, ErrNotSaved) {
		return living, nil, err
	} else if savedErr != nil {
		return living, nil, savedErr
	}
	saved, err = found.Result(ctx)
	return living, saved, err
}
