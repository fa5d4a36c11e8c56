package work

import (
	"context"
	"errors"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
)

// Land lands the commits of the repositories at the given paths, or of all if there are none.
// The record that it returns says why a commit did not land. Its error is for a lost link.
func Land(ctx context.Context, lander teleport.Lander, id string, client *link.Client, paths ...string) (store.Box, error) {
	return lander.WithFetcher(ctx, id, client, func(fetcher *landing.Fetcher, box store.Box) error {
		if err := teleport.LandRepos(ctx, fetcher, box.Repos, paths); err != nil {
			return err
		}
		// If this fails, the next review retries and reports the error.
		_ = FetchBases(ctx, fetcher, box, Dir(lander.Store, id))
		return nil
	})
}

// Live reads and commits the work of a running box.
type Live struct {
	Lander teleport.Lander
	Client *link.Client
	// Box is the caller's copy of the record. Each landing updates it.
	Box *store.Box
}

// Land lands the box's commits now, without waiting for the relay to do so.
func (l Live) Land(ctx context.Context) error {
	box, err := Land(ctx, l.Lander, l.Box.ID, l.Client)
	if err == nil {
		*l.Box = box
	}
	return err
}

// Result lands the box's commits, and returns its result for a review. Closing that removes its files from the host.
func (l Live) Result(ctx context.Context) (*Result, error) { return l.result(ctx, false) }

// FullResult is Result with the LFS files, for a result that is to be written, committed or kept.
func (l Live) FullResult(ctx context.Context) (*Result, error) { return l.result(ctx, true) }

func (l Live) result(ctx context.Context, largeFiles bool) (result *Result, err error) {
	if err := l.Land(ctx); err != nil {
		return nil, err
	}
	_, err = l.Lander.WithFetcher(ctx, l.Box.ID, l.Client, func(fetcher *landing.Fetcher, box store.Box) (err error) {
		result, err = Fetch(ctx, fetcher, box, Dir(l.Lander.Store, box.ID), largeFiles)
		return err
	})
	if err != nil && result != nil {
		return nil, errors.Join(err, result.Close())
	}
	return result, err
}

// KeepResult stores the box's result, so that it can be shown while the box is paused or stopped.
func (l Live) KeepResult(ctx context.Context) error {
	result, err := l.FullResult(ctx)
	if err != nil {
		return err
	}
	return errors.Join(result.Store(), result.Close())
}

// Fingerprint changes whenever one of the box's files does, apart from those that git ignores.
func (l Live) Fingerprint(ctx context.Context) (string, error) {
	result, err := l.Result(ctx)
	if err != nil {
		return "", err
	}
	defer result.Close()
	return result.Fingerprint(ctx)
}
