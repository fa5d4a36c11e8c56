package vercel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"agentbox/provider/internal/rest"
)

// Each session leaves a snapshot, which is billed until it is deleted. Those in the ledger may be shared
// between sandboxes, and collect deletes them. The rest are disks: each is only its own sandbox's.

// tidy deletes the snapshots that a sandbox has left behind it. What it misses, the next call or Destroy finds.
func (a api) tidy(ctx context.Context, id string) {
	if err := errors.Join(a.deleteOldDisks(ctx, id), a.collect(ctx)); err != nil {
		fmt.Fprintln(a.config.Progress, "The sandbox's older snapshots stay at Vercel for now:", err)
	}
}

func (a api) deleteOldDisks(ctx context.Context, id string) error {
	disks, err := a.snapshotsOf(ctx, id)
	if err != nil || len(disks) == 0 {
		return err
	}
	// Read after the list, the sandbox is at least as new as anything in it.
	m, err := a.find(ctx, id)
	if err != nil || m.Sandbox.CurrentSnapshotID == "" {
		return err
	}
	return a.deleteDisks(ctx, id, slices.DeleteFunc(disks, func(s snapshot) bool {
		return s.ID == m.Sandbox.CurrentSnapshotID || s.SourceSessionID == m.Session.ID
	}))
}

// deleteDisks spares what is in the ledger, and whatever turns out to come from another sandbox.
func (a api) deleteDisks(ctx context.Context, id string, disks []snapshot) error {
	entries, err := a.ledger().entries()
	if err != nil {
		return err
	}
	for _, disk := range disks {
		if slices.ContainsFunc(entries, func(e entry) bool { return e.Session == disk.SourceSessionID }) {
			continue
		}
		// A session that Vercel has forgotten leaves only the list's word for it.
		source := struct{ Session session }{Session: session{ID: disk.SourceSessionID, SourceSandboxName: a.name(id)}}
		if err := a.get(ctx, source.Session.path(), nil, &source); err != nil && !notFound(err) && !sessionOver(err) {
			return fmt.Errorf("find where a snapshot comes from: %w", err)
		}
		if source.Session.SourceSandboxName != a.name(id) {
			continue
		}
		if err := a.deleteSnapshot(ctx, disk.ID); err != nil {
			return err
		}
	}
	return nil
}

// collect deletes the released snapshots that no sandbox needs, and then their entries.
func (a api) collect(ctx context.Context) error {
	entries, err := a.ledger().entries()
	if err != nil {
		return err
	}
	unneeded, err := a.unneeded(ctx, entries)
	if err != nil {
		return err
	}
	for done, id := range unneeded {
		if id != "" {
			if err := a.deleteSnapshot(ctx, id); err != nil {
				return err
			}
		}
		err := a.ledger().update(ctx, func(entries []entry) []entry {
			return slices.DeleteFunc(entries, func(e entry) bool { return e == done })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unneeded maps the released entries that can go to the id of the snapshot that goes with each, if one does.
func (a api) unneeded(ctx context.Context, entries []entry) (map[entry]string, error) {
	released := map[entry]string{}
	for _, e := range entries {
		if !e.Released {
			continue
		}
		released[e] = ""
		// If a second attempt in the same session succeeded, the snapshot is that one's.
		if slices.ContainsFunc(entries, func(other entry) bool { return other.Session == e.Session && !other.Released }) {
			continue
		}
		var err error
		if released[e], err = a.resolve(ctx, e); err != nil {
			return nil, err
		}
	}
	if len(released) == 0 {
		return nil, nil
	}
	needed, err := a.startingPoints(ctx)
	if err != nil {
		return nil, err
	}
	for e, id := range released {
		if id != "" && needed[id] {
			delete(released, e)
		}
	}
	return released, nil
}

// startingPoints are the snapshots that our sandboxes would resume from. A running one still needs its own,
// in case its session fails and leaves no newer.
func (a api) startingPoints(ctx context.Context) (map[string]bool, error) {
	machines, err := a.machines(ctx, a.settled)
	needed := map[string]bool{}
	for _, m := range machines {
		needed[m.Sandbox.CurrentSnapshotID] = true
	}
	return needed, err
}

func (a api) deleteSnapshot(ctx context.Context, id string) error {
	path := "/v2/sandboxes/snapshots/" + url.PathEscape(id)
	err := a.do(ctx, rest.Request{Method: http.MethodDelete, Path: path}, nil)
	if err == nil || notFound(err) || code(err) == "snapshot_not_found" {
		return nil
	}
	// How Vercel refuses a second deletion is not documented.
	var now struct{ Snapshot snapshot }
	if rest.Status(err)/100 == 4 && a.get(ctx, path, nil, &now) == nil && now.Snapshot.Status == "deleted" {
		return nil
	}
	return fmt.Errorf("delete the snapshot %s: %w", id, err)
}
