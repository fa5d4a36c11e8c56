package box

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

// Remains is what is left on the host of a box that has been destroyed.
type Remains struct {
	// Saved holds the work of each repository that had any.
	Saved []teleport.Saved
	// Branches are the repositories in which the box's branch still stands.
	Branches []store.Repo
}

// Where says in a sentence where the saved work is, if there is any.
func (r Remains) Where() string {
	if len(r.Saved) == 0 {
		return ""
	}
	return "Its work is under " + r.Saved[0].Prefix + "/."
}

// Destroy removes a box, after saving its work on the host. If it cannot save the work it refuses,
// unless discard is set: then it does not try, and keeps only the commits that had landed.
func (h *Host) Destroy(ctx context.Context, box store.Box, discard bool) (remains Remains, err error) {
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return remains, err
	}
	defer unlock()

	if box.State != store.Creating && box.State != store.Queued {
		if remains.Saved, err = h.save(ctx, box, discard); errors.Is(err, provider.ErrUnavailable) {
			return remains, fmt.Errorf("%w\nIf that is gone for good, run `agentbox destroy %s --forget`", err, box.Name)
		} else if err != nil {
			return remains, fmt.Errorf("box %s is still there, because its work could not be saved: %w\n"+
				"Copy out what you need, then run `agentbox destroy %[1]s --discard`", box.Name, err)
		}
	}
	remains.Branches, err = h.remove(ctx, box, box.State == store.Queued)
	return remains, err
}

// Forget removes a box from the record without reaching its machine, for one whose engine is gone
// for good. The commits that had landed are kept.
func (h *Host) Forget(ctx context.Context, box store.Box) (remains Remains, err error) {
	if h.probe(ctx, box) != Unreachable {
		return remains, fmt.Errorf("the provider of box %s answers, so destroy it without --forget", box.Name)
	}
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return remains, err
	}
	defer unlock()
	if remains.Saved, err = saveLanded(ctx, box); err == nil {
		remains.Branches, err = h.remove(ctx, box, true)
	}
	if err == nil && h.Rents(ctx, box.Provider) {
		h.Notice("The machine of box %s may still bill. Remove it at %s, or log in to that account and run `agentbox prune`.", box.Name, box.Provider)
	}
	return remains, err
}

// saveLanded keeps the commits that had landed, and names what was brought home ahead of a deadline.
func saveLanded(ctx context.Context, box store.Box) ([]teleport.Saved, error) {
	saved, err := saveEach(box, func(repo store.Repo) (teleport.Saved, error) { return teleport.SaveLanded(ctx, box, repo) })
	for _, kept := range box.Kept {
		if i := slices.IndexFunc(box.Repos, func(repo store.Repo) bool { return repo.Path == kept.Path }); i >= 0 {
			saved = append(saved, teleport.Saved{Repo: box.Repos[i], Prefix: kept.Prefix, Refs: kept.Refs})
		}
	}
	return saved, err
}

func (h *Host) save(ctx context.Context, box store.Box, discard bool) ([]teleport.Saved, error) {
	p, err := h.Provider(ctx, box)
	if err != nil {
		return nil, err
	}
	state, err := p.State(ctx, box.ID)
	if err != nil {
		return nil, err
	}
	if discard || state == provider.Missing {
		return saveLanded(ctx, box)
	}

	c, err := h.wake(ctx, box, p, state)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.Quiesce(ctx); err != nil {
		return nil, err
	}
	return c.saveWork(ctx, "")
}

// saveWork lands the box's commits, and keeps all its other work on the host too, in place of what
// earlier rounds kept. The last round of a box has no name.
func (c *Connection) saveWork(ctx context.Context, round string) (saved []teleport.Saved, err error) {
	if err := c.Land(ctx); err != nil {
		return nil, err
	}
	_, err = c.host.withCourier(ctx, c.Box.ID, c.Client, func(courier *teleport.Courier, box store.Box) (err error) {
		saved, err = saveEach(box, func(repo store.Repo) (teleport.Saved, error) {
			if round == "" {
				return courier.Save(ctx, box, repo)
			}
			return courier.SaveInterim(ctx, box, repo, round)
		})
		if err != nil || round == "" && len(box.Kept) == 0 {
			return err
		}
		return teleport.DropInterim(ctx, box, round)
	})
	return saved, err
}

func saveEach(box store.Box, save func(store.Repo) (teleport.Saved, error)) (all []teleport.Saved, err error) {
	for _, repo := range box.Repos {
		saved, err := save(repo)
		if err != nil {
			return nil, err
		}
		if len(saved.Refs) > 0 {
			all = append(all, saved)
		}
	}
	return all, nil
}

// remove takes away the machine, then the refs, and last the record that finds them both.
// It returns the repositories in which the box's branch remains.
func (h *Host) remove(ctx context.Context, box store.Box, noMachine bool) (branches []store.Repo, err error) {
	if err := h.removeMachine(ctx, box, noMachine); err != nil {
		return nil, err
	}
	unlock, err := h.Store.Lock(ctx, box.ID, store.Landing)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, repo := range box.Repos {
		remains, err := teleport.Release(ctx, repo)
		if err != nil {
			return nil, fmt.Errorf("remove the refs of box %s: %w", box.Name, err)
		} else if remains {
			branches = append(branches, repo)
		}
	}
	// The second release has the relay forget the box's credentials.
	return branches, errors.Join(h.Store.Remove(ctx, box.ID), h.Relay.Release(ctx, box.ID))
}

func (h *Host) removeMachine(ctx context.Context, box store.Box, none bool) error {
	if !none {
		p, err := h.Provider(ctx, box)
		if err == nil {
			err = p.Destroy(ctx, box.ID)
		}
		if err != nil {
			return fmt.Errorf("remove the machine of box %s: %w", box.Name, err)
		}
	}
	return h.Relay.Release(ctx, box.ID)
}
