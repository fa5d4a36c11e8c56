package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

// Destroy removes a box, after saving its work on the host. If it cannot save the work it refuses,
// unless discard is set: then it does not try, and keeps only the commits that had landed.
func (l Lifecycle) Destroy(ctx context.Context, box store.Box, discard bool) (remains Remains, err error) {
	box, unlock, err := l.host.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return remains, err
	}
	defer unlock()

	if box.State == store.Creating || box.State == store.Queued {
		remains.Branches, err = l.remove(ctx, box, box.State == store.Queued)
		return remains, err
	}
	p, state, err := l.machineOf(ctx, box)
	if err != nil {
		return remains, explainUnsaved(box, err)
	}
	if discard {
		// With this state, prune finishes the job if this command is killed. A full disk must not stop it.
		_, _ = l.setState(ctx, box, store.Saved)
	}
	var omitted []teleport.Omission
	if !discard && state != provider.Missing && box.State != store.Saved {
		if omitted, err = l.saveAll(ctx, box, p, state); err != nil {
			return remains, explainUnsaved(box, err)
		}
	}
	if remains, err = l.finishDestroy(ctx, box, discard, false); err != nil {
		return remains, fmt.Errorf("%w\nRun `agentbox destroy %s` again", err, box.Name)
	}
	remains.NotSaved = omitted
	return remains, nil
}

// Forget removes a box from the record without reaching its machine, for one whose engine is gone
// for good. The commits that had landed are kept.
func (l Lifecycle) Forget(ctx context.Context, box store.Box) (remains Remains, err error) {
	if l.host.Providers.Probe(ctx, box) != store.Unreachable {
		return remains, fmt.Errorf("the provider of box %s answers, so destroy it without --forget", box.Name)
	}
	box, unlock, err := l.host.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return remains, err
	}
	defer unlock()
	remains, err = l.finishDestroy(ctx, box, false, true)
	if err == nil && l.host.Providers.Rents(ctx, box.Provider) {
		l.host.Notice("The machine of box %s may still bill. Remove it at %s, or log in to that account and run `agentbox prune`.", box.Name, box.Provider)
	}
	return remains, err
}

func (l Lifecycle) machineOf(ctx context.Context, box store.Box) (provider.Provider, provider.State, error) {
	p, err := l.host.Providers.ForBox(ctx, box)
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
func (l Lifecycle) finishDestroy(ctx context.Context, box store.Box, discard, noMachine bool) (remains Remains, err error) {
	if err := l.removeMachine(ctx, box, noMachine); err != nil {
		return remains, err
	}
	box, unlock, err := l.host.Store.Hold(ctx, box.ID, store.Landing)
	if err != nil {
		return remains, err
	}
	defer unlock()
	remains.Saved, err = savedwork.SaveLanded(ctx, l.host.Store, box, discard)
	if err == nil {
		remains.Branches, err = l.releaseRefs(ctx, box)
	}
	if err != nil && (!discard || ctx.Err() != nil) {
		return remains, fmt.Errorf("keep the commits of box %s: %w", box.Name, err)
	} else if err != nil {
		// The private refs still hold the commits, and need no record.
		remains.Unmoved = box.Repos[0].Refs
		l.host.Notice("The refs of box %s could not be moved: %v", box.Name, err)
	}
	return remains, l.removeRecord(ctx, box)
}

// remove takes away the machine, then the refs, and last the record that finds them both.
// It returns the repositories in which the box's branch remains.
func (l Lifecycle) remove(ctx context.Context, box store.Box, noMachine bool) (branches []store.Repo, err error) {
	if err := l.removeMachine(ctx, box, noMachine); err != nil {
		return nil, err
	}
	unlock, err := l.host.Store.Lock(ctx, box.ID, store.Landing)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if branches, err = l.releaseRefs(ctx, box); err != nil {
		return nil, err
	}
	return branches, l.removeRecord(ctx, box)
}

func (l Lifecycle) releaseRefs(ctx context.Context, box store.Box) (branches []store.Repo, err error) {
	if err := savedwork.Finish(ctx, l.host.Store, box); err != nil {
		return nil, err
	}
	for _, repo := range box.Repos {
		remains, err := savedwork.Release(ctx, repo)
		if err != nil {
			return nil, fmt.Errorf("remove the refs of box %s: %w", box.Name, err)
		} else if remains {
			branches = append(branches, repo)
		}
	}
	return branches, nil
}

func (l Lifecycle) removeRecord(ctx context.Context, box store.Box) error {
	// The second release has the relay forget the box's credentials.
	return errors.Join(l.host.Store.Remove(ctx, box.ID), l.host.Relay.Release(ctx, box.ID))
}

func (l Lifecycle) removeMachine(ctx context.Context, box store.Box, none bool) error {
	if !none {
		p, err := l.host.Providers.ForBox(ctx, box)
		if err == nil {
			err = p.Destroy(ctx, box.ID)
		}
		if err != nil {
			return fmt.Errorf("remove the machine of box %s: %w", box.Name, err)
		}
	}
	return l.host.Relay.Release(ctx, box.ID)
}
