package teleport

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/store"
)

const (
	savedRefs = "refs/agentbox-saved/"
	// aboutRef is a commit that says whose work was saved, and when.
	aboutRef = "about"
)

// Saved is the work of one repository of a box, kept on the host.
type Saved struct {
	Repo store.Repo
	// Prefix is what the names of Refs follow, after a slash.
	Prefix string
	Refs   []string
	// MadeInBox maps the numbers in refs named nested/N/... to the paths of those repositories.
	MadeInBox map[int]string
}

// Save keeps the branches, tags, stashes and uncommitted work of a repository of the box under
// refs/agentbox-saved/. It leaves out what the host has under the same name anyway.
func (c *Courier) Save(ctx context.Context, box store.Box, repo store.Repo) (Saved, error) {
	saved := newSaved(box, repo)
	holdings, err := opUnsaved.Call(ctx, c.Client, repo.Path)
	if err != nil || len(holdings) == 0 {
		return saved, err
	}
	if len(holdings) > maxRepos {
		return saved, fmt.Errorf("the box holds more than %d repositories", maxRepos)
	}
	if err := checkPresent(repo); err != nil {
		return saved, err
	}
	if err := dropKnown(ctx, repo, holdings[0].Refs); err != nil {
		return saved, err
	}
	for i, h := range holdings {
		under := ""
		if i > 0 {
			under = fmt.Sprintf("/nested/%d", i)
			saved.MadeInBox[i] = h.Path
		}
		if len(h.Refs) == 0 {
			continue
		}
		if err := c.bring(ctx, repo, saved.Prefix+under, h); err != nil {
			return saved, fmt.Errorf("%s: %w", h.GitDir, err)
		}
		for name := range h.Refs {
			saved.Refs = append(saved.Refs, strings.TrimPrefix(under+"/"+name, "/"))
		}
	}
	return saved, saved.label(ctx, box)
}

// SaveLanded keeps the branches that had landed, for a box whose machine can give no more.
func SaveLanded(ctx context.Context, box store.Box, repo store.Repo) (Saved, error) {
	saved := newSaved(box, repo)
	if gone(repo) {
		return saved, nil
	}
	p, err := readPrivate(ctx, repo)
	if err != nil {
		return saved, err
	}
	maps.DeleteFunc(p.refs, func(name, _ string) bool { return !isLanded(name) })
	if err := dropKnown(ctx, repo, p.refs); err != nil {
		return saved, err
	}
	refs := map[string]string{}
	for name, id := range p.refs {
		refs[saved.Prefix+"/"+name] = id
		saved.Refs = append(saved.Refs, name)
	}
	if err := repo.Git().SetRefs(ctx, refs); err != nil {
		return saved, err
	}
	return saved, saved.label(ctx, box)
}

func newSaved(box store.Box, repo store.Repo) Saved {
	twin := strings.TrimPrefix(repo.Refs, privateRefs+box.Name)
	return Saved{Repo: repo, Prefix: savedRefs + box.ID + twin, MadeInBox: map[int]string{}}
}

// dropKnown removes the refs that hold no work: tags that the host has, and what never moved.
func dropKnown(ctx context.Context, repo store.Repo, refs map[string]string) error {
	tags, err := repo.Git().Refs(ctx, "refs/tags")
	head, headOnBranch := refs["HEAD"], false
	maps.DeleteFunc(refs, func(name, id string) bool {
		if strings.HasPrefix(name, "tags/") {
			return tags["refs/"+name] == id
		}
		headOnBranch = headOnBranch || id == head && strings.HasPrefix(name, "heads/")
		return id == repo.Start
	})
	if headOnBranch {
		delete(refs, "HEAD")
	}
	return err
}

func (s *Saved) label(ctx context.Context, box store.Box) error {
	if len(s.Refs) == 0 {
		return nil
	}
	slices.Sort(s.Refs)
	repo := s.Repo.Git().AsAgentbox()
	empty, err := repo.Output(ctx, "mktree")
	if err != nil {
		return err
	}
	message := box.Name + "\n\nWork saved from this box."
	for _, i := range slices.Sorted(maps.Keys(s.MadeInBox)) {
		message += fmt.Sprintf("\nnested/%d was at %q.", i, s.MadeInBox[i])
	}
	about, err := repo.CommitTree(ctx, empty, message)
	if err != nil {
		return err
	}
	return repo.UpdateRefs(ctx, "update "+s.Prefix+"/"+aboutRef+" "+about)
}
