package vercel

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"agentbox/provider/internal/rest"
)

type snapshot struct{ ID, Status, SourceSessionID string }

// exists is false for a deleted snapshot, which Vercel still lists and describes.
func (s snapshot) exists() bool { return s.Status == "created" }

// snapshotAPI is the part of the API that finds and deletes snapshots.
type snapshotAPI struct{ api api }

func (a api) snapshots() snapshotAPI { return snapshotAPI{api: a} }

// ofSandbox lists the snapshots that a sandbox's sessions left.
func (sa snapshotAPI) ofSandbox(ctx context.Context, id string) ([]snapshot, error) {
	all, err := list[snapshot](ctx, sa.api, "/v2/sandboxes/snapshots", "snapshots", url.Values{"name": {sa.api.name(id)}})
	return slices.DeleteFunc(all, func(s snapshot) bool { return !s.exists() }), err
}

// TakeSnapshot leaves the sandbox stopped.
func (d *driver) TakeSnapshot(ctx context.Context, id, name string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	m, err := a.awaitRunning(ctx, id)
	if err != nil {
		return err
	}
	pending := entry{Name: name, Box: id, Session: m.Session.ID, Region: m.Session.Region}
	if err := a.index().update(ctx, func(entries []entry) []entry { return append(entries, pending) }); err != nil {
		return err
	}
	var reply struct{ Snapshot snapshot }
	// The first request that arrives ends the session, so a second cannot make another snapshot.
	err = a.do(ctx, rest.Request{
		Method: http.MethodPost, Path: m.Session.path() + "/snapshot", Body: object{"expiration": 0}, Repeatable: true, Timeout: stateTimeout,
	}, &reply)
	finished := pending
	if reply.Snapshot.exists() {
		finished.ID = reply.Snapshot.ID
	} else if err == nil || sessionOver(err) || rest.Uncertain(err) {
		var findErr error
		finished.ID, findErr = a.snapshots().resolve(ctx, pending)
		err = errors.Join(err, findErr)
	}
	if finished.ID == "" {
		return errors.Join(errors.New("no snapshot of the sandbox was made at Vercel"), withRemedy(err))
	}
	return a.index().update(ctx, func(entries []entry) []entry {
		return append(slices.DeleteFunc(entries, func(e entry) bool { return e == pending }), finished)
	})
}

// resolve returns the id of an entry's snapshot, or nothing if none was made.
func (sa snapshotAPI) resolve(ctx context.Context, e entry) (string, error) {
	if e.ID != "" {
		return e.ID, nil
	}
	if _, err := sa.api.awaitStable(ctx, e.Box); err != nil && !errors.Is(err, errMissing) {
		return "", err
	}
	snapshots, err := sa.ofSandbox(ctx, e.Box)
	if i := slices.IndexFunc(snapshots, func(s snapshot) bool { return s.SourceSessionID == e.Session }); i >= 0 {
		return snapshots[i].ID, nil
	}
	return "", err
}

// Snapshots includes the released ones that no sandbox needs any more, so that prune deletes them.
func (d *driver) Snapshots(ctx context.Context) ([]string, error) {
	a, err := d.api()
	if err != nil {
		return nil, err
	}
	entries, err := a.index().entries()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if !e.Released {
			names = append(names, e.Name)
		}
	}
	unneeded, err := a.snapshots().unneeded(ctx, entries)
	for e := range unneeded {
		names = append(names, e.Name)
	}
	return names, err
}

func (d *driver) DeleteSnapshot(ctx context.Context, name string) error {
	a, err := d.api()
	if err != nil {
		return err
	}
	err = a.index().update(ctx, func(entries []entry) []entry {
		for i, e := range entries {
			entries[i].Released = e.Released || e.Name == name
		}
		return entries
	})
	if err != nil {
		return err
	}
	return a.snapshots().deleteReleased(ctx)
}
