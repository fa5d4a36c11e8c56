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

// Each session leaves a snapshot, which is billed until it is deleted. Those in the index are checkpoints, which
// several sandboxes may share. Each of the others is a disk of one sandbox.

// prune deletes the snapshots that a sandbox no longer needs. After a failure, the next call or Destroy deletes them.
func (sa snapshotAPI) prune(ctx context.Context, id string) {
	if err := errors.Join(sa.deleteOldDisks(ctx, id), sa.deleteReleased(ctx)); err != nil {
		fmt.Fprintln(sa.api.config.Progress, "The sandbox's older snapshots stay at Vercel for now:", err)
	}
}

func (sa snapshotAPI) deleteOldDisks(ctx context.Context, id string) error {
	disks, err := sa.ofSandbox(ctx, id)
	if err != nil || len(disks) == 0 {
		return err
	}
	// Fetch the sandbox after the list, so that its current snapshot is at least as new as any listed.
	m, err := sa.api.find(ctx, id)
	if err != nil || m.Sandbox.CurrentSnapshotID == "" {
		return err
	}
	return sa.deleteDisks(ctx, id, slices.DeleteFunc(disks, func(s snapshot) bool {
		return s.ID == m.Sandbox.CurrentSnapshotID || s.SourceSessionID == m.Session.ID
	}))
}

// deleteDisks skips the snapshots that are in the index, and those that come from another sandbox.
func (sa snapshotAPI) deleteDisks(ctx context.Context, id string, disks []snapshot) error {
	entries, err := sa.api.index().entries()
	if err != nil {
		return err
	}
	for _, disk := range disks {
		if slices.ContainsFunc(entries, func(e entry) bool { return e.Session == disk.SourceSessionID }) {
			continue
		}
		// If Vercel no longer has the session, trust the list.
		source := struct{ Session session }{Session: session{ID: disk.SourceSessionID, SourceSandboxName: sa.api.name(id)}}
		if err := sa.api.get(ctx, source.Session.path(), nil, &source); err != nil && !notFound(err) && !sessionOver(err) {
			return fmt.Errorf("find where a snapshot comes from: %w", err)
		}
		if source.Session.SourceSandboxName != sa.api.name(id) {
			continue
		}
		if err := sa.delete(ctx, disk.ID); err != nil {
			return err
		}
	}
	return nil
}

// deleteReleased deletes the released snapshots that no sandbox needs, and then their index entries.
func (sa snapshotAPI) deleteReleased(ctx context.Context) error {
	entries, err := sa.api.index().entries()
	if err != nil {
		return err
	}
	unneeded, err := sa.unneeded(ctx, entries)
	if err != nil {
		return err
	}
	for done, id := range unneeded {
		if id != "" {
			if err := sa.delete(ctx, id); err != nil {
				return err
			}
		}
		err := sa.api.index().update(ctx, func(entries []entry) []entry {
			return slices.DeleteFunc(entries, func(e entry) bool { return e == done })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unneeded returns the released entries that can be removed, each with the id of a snapshot to delete, if any.
func (sa snapshotAPI) unneeded(ctx context.Context, entries []entry) (map[entry]string, error) {
	released := map[entry]string{}
	for _, e := range entries {
		if !e.Released {
			continue
		}
		released[e] = ""
		// If a second attempt in the same session succeeded, the snapshot belongs to that entry.
		if slices.ContainsFunc(entries, func(other entry) bool { return other.Session == e.Session && !other.Released }) {
			continue
		}
		var err error
		if released[e], err = sa.resolve(ctx, e); err != nil {
			return nil, err
		}
	}
	if len(released) == 0 {
		return nil, nil
	}
	needed, err := sa.inUse(ctx)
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

// inUse returns the snapshots that our sandboxes would resume from.
// A running one still needs its snapshot, in case its session fails and leaves no newer one.
func (sa snapshotAPI) inUse(ctx context.Context) (map[string]bool, error) {
	machines, err := sa.api.machines(ctx, sa.api.awaitStable)
	needed := map[string]bool{}
	for _, m := range machines {
		needed[m.Sandbox.CurrentSnapshotID] = true
	}
	return needed, err
}

func (sa snapshotAPI) delete(ctx context.Context, id string) error {
	path := "/v2/sandboxes/snapshots/" + url.PathEscape(id)
	err := sa.api.do(ctx, rest.Request{Method: http.MethodDelete, Path: path}, nil)
	if err == nil || notFound(err) || errorCode(err) == "snapshot_not_found" {
		return nil
	}
	// Vercel does not document the error for a second deletion, so check the snapshot's status.
	var now struct{ Snapshot snapshot }
	if rest.Status(err)/100 == 4 && sa.api.get(ctx, path, nil, &now) == nil && now.Snapshot.Status == "deleted" {
		return nil
	}
	return fmt.Errorf("delete the snapshot %s: %w", id, err)
}
