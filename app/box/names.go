package box

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

const (
	maxName = 63
	// minIDPrefix keeps a mistyped word from picking a box by chance.
	minIDPrefix = 3
)

var (
	wellFormedName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	notInHostName  = regexp.MustCompile(`[^a-z0-9]+`)
)

// CheckName refuses a name that could not also be a branch and a host name, or that reads as an index.
func CheckName(name string) error {
	if _, err := strconv.Atoi(name); err == nil {
		return fmt.Errorf("%q cannot name a box, because a number picks a box from `agentbox ls`", name)
	}
	if !wellFormedName.MatchString(name) || len(name) > maxName || !git.IsRef("refs/"+name) {
		return fmt.Errorf("%q cannot name a box: use up to %d letters, digits, dashes, underscores and single dots, and start with a letter or a digit", name, maxName)
	}
	return nil
}

func defaultName(project, id string) string {
	folder := notInHostName.ReplaceAllString(strings.ToLower(filepath.Base(project)), "-")
	folder = strings.Trim(folder[:min(len(folder), 40)], "-")
	if folder == "" {
		folder = "box"
	}
	return folder + "-" + id[:6]
}

// maxNameTries bounds the generated names that are tried for one box.
const maxNameTries = 5

// planWithFreeName is plan. It generates another name if a remote has the branch of the first.
func (c *creation) planWithFreeName(ctx context.Context) (err error) {
	unplanned := *c
	for range maxNameTries {
		*c = unplanned
		err = c.plan(ctx)
		if _, taken := errors.AsType[*teleport.RemoteBranchError](err); !taken || unplanned.Teleport.Name != "" {
			break
		}
	}
	return err
}

// InProject returns the boxes of the project that dir is in: the innermost that has any.
func InProject(boxes []store.Box, dir string) []store.Box {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	// A box does not belong to a repository that has taken its own one's place.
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
// Refs of the box's that lead to missing objects are repaired first.
func (b Boxes) Find(dir, reference string) (store.Box, error) {
	ctx := context.Background()
	box, err := b.findLiving(ctx, dir, reference)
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

var errNoBox = errors.New("there is no box")

func pick(all []store.Box, unreadable error, dir, reference string) (store.Box, error) {
	here := InProject(all, dir)
	if reference == "" {
		return onlyBox(here, unreadable)
	}
	index, notANumber := strconv.Atoi(reference)
	if notANumber == nil && index >= 1 && index <= len(here) {
		return here[index-1], nil
	}
	var matches []store.Box
	for _, box := range all {
		if strings.EqualFold(box.Name, reference) {
			return box, nil
		} else if len(reference) >= minIDPrefix && strings.HasPrefix(box.ID, reference) {
			matches = append(matches, box)
		}
	}
	switch len(matches) {
	case 0:
		return store.Box{}, errors.Join(fmt.Errorf("%w %q\n`agentbox ls -g` lists them all", errNoBox, reference), unreadable)
	case 1:
		return matches[0], nil
	}
	return store.Box{}, fmt.Errorf("%q starts the ids of several boxes: %s", reference, names(matches))
}

func onlyBox(boxes []store.Box, unreadable error) (store.Box, error) {
	switch len(boxes) {
	case 0:
		return store.Box{}, errors.Join(errors.New("this project has no box\nMake one with `agentbox claude`, or name one from `agentbox ls -g`"), unreadable)
	case 1:
		return boxes[0], nil
	}
	return store.Box{}, fmt.Errorf("this project has several boxes, so name one: %s", names(boxes))
}

func names(boxes []store.Box) string {
	var all []string
	for _, box := range boxes {
		all = append(all, box.Name)
	}
	return text.Some(all, 10)
}
