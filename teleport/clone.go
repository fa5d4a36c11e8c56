package teleport

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/teleport/landing"
)

// Clone fills a new box with an exact copy of another box's workspace, including ignored files. Both boxes have the
// same start, so their diffs are against the same teleport.
type Clone struct {
	source   *link.Client
	original []store.Repo
	repos    []store.Repo
	identity git.Config
}

// NewClone plans a clone, with the given name, of the box that source is connected to.
func NewClone(ctx context.Context, source *link.Client, box store.Box, name string) (*Clone, error) {
	c := &Clone{source: source, original: box.Repos}
	for _, repo := range box.Repos {
		if err := repo.CheckPresent(); err != nil {
			return nil, err
		} else if repo.Borrowed {
			return nil, fmt.Errorf("box %s was made with --seed worktree, so it has no history of its own to copy", box.Name)
		}
		repo.Owned = true
		repo.Held = ""
		repo.Problem = ""
		repo = Renamed(repo, box.Name, name)
		if err := CheckNames(ctx, repo); err != nil {
			return nil, err
		}
		c.repos = append(c.repos, repo)
	}
	var err error
	c.identity, err = IdentityIn(ctx, box.Repos[0])
	return c, err
}

// Repos describes the clone's repositories for its record.
func (c *Clone) Repos() []store.Repo { return c.repos }

// Identity is the user's name and address.
func (c *Clone) Identity() git.Config { return c.identity }

// Shares is empty: a clone borrows nothing.
func (c *Clone) Shares() []provider.Share { return nil }

// Pack has nothing to do, since everything comes from the other box.
func (c *Clone) Pack(context.Context, string) error { return nil }

// Claim makes the clone's branch where the other box began. Its commits follow when they land.
func (c *Clone) Claim(ctx context.Context) error {
	for i, repo := range c.repos {
		prefix := c.original[i].Refs + "/" + landing.TrackingRefs
		pinned, err := git.ListRefs(ctx, repo.Git(), prefix)
		if err != nil {
			return err
		}
		given := landing.Prefixed("refs", text.Under(pinned, prefix+"/"))
		// The user's branch that the other box works on is a base branch of the clone.
		if !c.original[i].Owned {
			given[localPrefix+c.original[i].Branch] = repo.Start
		}
		if err := landing.Claim(ctx, repo, given, true); err != nil {
			return err
		}
		if err := landing.CopyPublished(c.original[i], repo); err != nil {
			return err
		}
	}
	return nil
}

// Send pipes the workspace from the source box to the new one. The host does not unpack it.
func (c *Clone) Send(ctx context.Context, client *link.Client, progress func(sent, total int64)) error {
	var renames []repoapi.BranchRename
	for i, repo := range c.repos {
		rename := repoapi.BranchRename{Path: repo.Path, Plain: repo.Plain, From: c.original[i].Branch, To: repo.Branch}
		if !c.original[i].Owned {
			rename.KeepAt = repo.Start
		}
		renames = append(renames, rename)
	}
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		_, err := repoapi.OpCloneOut.Stream(ctx, c.source, c.repos[0].Plain, func(stream io.ReadWriteCloser) error {
			_, err := io.Copy(writer, stream)
			return err
		})
		return errors.Join(err, writer.Close())
	})
	_, err := repoapi.OpCloneIn.Stream(ctx, client, renames, upload(reader, func(sent int64) { progress(sent, 0) }))
	if err := errors.Join(err, reader.Close(), group.Wait()); err != nil {
		return fmt.Errorf("copy the workspace: %w", err)
	}
	return nil
}
