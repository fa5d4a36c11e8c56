package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// Destroy removes a box, after saving its work on the host. If it cannot save the work it refuses,
// unless discard is set: then it does not try, and keeps only the commits that had landed.
func (h *Host) Destroy(ctx context.Context, box store.Box, discard bool) (remains Remains, err error) {
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return remains, err
	}
	defer unlock()

	if box.State == store.Creating || box.State == store.Queued {
		remains.Branches, err = h.remove(ctx, box, box.State == store.Queued)
		return remains, err
	}
	p, state, err := h.machineOf(ctx, box)
	if err != nil {
		return remains, explainUnsaved(box, err)
	}
	if discard {
		// With this state, prune finishes the job if this command is killed. A full disk must not stop it.
		_, _ = h.setState(ctx, box, store.Saved)
	}
	var omitted []teleport.Omission
	if !discard && state != provider.Missing && box.State != store.Saved {
		if omitted, err = h.saveAll(ctx, box, p, state); err != nil {
			return remains, explainUnsaved(box, err)
		}
	}
	if remains, err = h.finishDestroy(ctx, box, discard, false); err != nil {
		return remains, fmt.Errorf("%w\nRun `agentbox destroy %s` again", err, box.Name)
	}
	remains.NotSaved = omitted
	return remains, nil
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
	remains, err = h.finishDestroy(ctx, box, false, true)
	if err == nil && h.Rents(ctx, box.Provider) {
		h.Notice("The machine of box %s may still bill. Remove it at %s, or log in to that account and run `agentbox prune`.", box.Name, box.Provider)
	}
	return remains, err
}

func (h *Host) machineOf(ctx context.Context, box store.Box) (provider.Provider, provider.State, error) {
	p, err := h.Provider(ctx, box)
	if err != nil {
		return nil, "", err
	}
	state, err := p.State(ctx, box.ID)
	return p, state, err
}

func explainUnsaved(box store.Box, err error) error {
	if errors.Is(err, provider.ErrUnavailable) {
		return fmt.Errorf("%w\nIf that is gone for good, run `agentbox destroy %s --forget`", err, box.Name)
	}
	return fmt.Errorf("box %s is still there, because its work could not be saved: %w\n"+
		"Copy out what you need, then run `agentbox destroy %[1]s --discard`", box.Name, err)
}

// finishDestroy removes a box without reading its machine, and keeps what has been saved or has landed.
// The machine goes first, which makes room on a full disk. It may be repeated.
func (h *Host) finishDestroy(ctx context.Context, box store.Box, discard, noMachine bool) (remains Remains, err error) {
	if err := h.removeMachine(ctx, box, noMachine); err != nil {
		return remains, err
	}
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Landing)
	if err != nil {
		return remains, err
	}
	defer unlock()
	remains.Saved, err = work.SaveLanded(ctx, h.Store, box, discard)
	if err == nil {
		remains.Branches, err = h.releaseRefs(ctx, box)
	}
	if err != nil && (!discard || ctx.Err() != nil) {
		return remains, fmt.Errorf("keep the commits of box %s: %w", box.Name, err)
	} else if err != nil {
		// The private refs still hold the commits, and need no record.
		remains.Unmoved = box.Repos[0].Refs
		h.Notice("The refs of box %s could not be moved: %v", box.Name, err)
	}
	return remains, h.removeRecord(ctx, box)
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
	if branches, err = h.releaseRefs(ctx, box); err != nil {
		return nil, err
	}
	return branches, h.removeRecord(ctx, box)
}

func (h *Host) releaseRefs(ctx context.Context, box store.Box) (branches []store.Repo, err error) {
	if err := work.Finish(ctx, h.Store, box); err != nil {
		return nil, err
	}
	for _, repo := range box.Repos {
		remains, err := work.Release(ctx, repo)
		if err != nil {
			return nil, fmt.Errorf("remove the refs of box %s: %w", box.Name, err)
		} else if remains {
			branches = append(branches, repo)
		}
	}
	return branches, nil
}

func (h *Host) removeRecord(ctx context.Context, box store.Box) error {
	// The second release has the relay forget the box's credentials.
	return errors.Join(h.Store.Remove(ctx, box.ID), h.Relay.Release(ctx, box.ID))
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
