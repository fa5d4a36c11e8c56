package daytona

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/rest"
)

// Snapshots have no labels, so ours are identified by name: the installation's prefix, our name, and a nonce. Without
// the nonce, a snapshot could reuse a deleted one's name, and such a snapshot cannot boot.
const nonceLength = 8

// snapshot is a disk that sandboxes start from. The zero value is one that does not exist.
type snapshot struct {
	ID, Name, State, ErrorReason, SandboxClass string

	CPU, Mem  float64
	RegionIDs []string
}

func (s snapshot) path() string { return "/snapshots/" + url.PathEscape(s.ID) }

// snapshotAPI is the part of the API that manages snapshots.
type snapshotAPI struct{ api api }

func (a api) snapshots() snapshotAPI { return snapshotAPI{api: a} }

func (sa snapshotAPI) fetch(ctx context.Context, idOrName string) (s snapshot, err error) {
	if err = sa.api.get(ctx, snapshot{ID: idOrName}.path(), nil, &s); isNotFound(err) {
		return snapshot{}, nil
	}
	return s, err
}

// awaitActive also reactivates a snapshot, which Daytona deactivates after two weeks without use.
func (sa snapshotAPI) awaitActive(ctx context.Context, s snapshot) error {
	if s.State == "inactive" {
		fmt.Fprintln(sa.api.config.Progress, "Reactivating the snapshot, which has not been used for two weeks")
		err := sa.api.postOnce(ctx, s.path()+"/activate", nil, func() (bool, error) {
			now, err := sa.fetch(ctx, s.ID)
			return now.State != "inactive", err
		})
		if err != nil {
			return fmt.Errorf("reactivate the snapshot %s: %w", printable(s.Name), err)
		}
	}
	return poll(ctx, func(ctx context.Context) (done bool, err error) {
		if s.State != "active" {
			if s, err = sa.fetch(ctx, s.ID); err != nil {
				return false, err
			}
		}
		switch s.State {
		case "", "removing":
			return false, errors.New("the snapshot has been deleted")
		case "error", "build_failed":
			return false, fmt.Errorf("the snapshot failed at Daytona: %s", printable(s.ErrorReason))
		}
		return s.State == "active", nil
	})
}

func (d *driver) TakeSnapshot(ctx context.Context, id, name string) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	s, err := a.awaitRunning(ctx, id)
	if err != nil {
		return err
	}
	if err := d.pendingSnapshots().put(name, id); err != nil {
		return err
	}
	full := namePrefix(d.config) + name + "-" + strings.ToLower(rand.Text()[:nonceLength])
	var taken snapshot
	// A snapshot may have no record until its sandbox has been copied.
	copied := func() (bool, error) {
		err := a.awaitCopy(ctx, id)
		if err == nil {
			taken, err = a.snapshots().fetch(ctx, full)
		}
		return taken.ID != "", err
	}
	if err := a.postOnce(ctx, s.path()+"/snapshot", map[string]string{"name": full}, copied); err != nil {
		return fmt.Errorf("ask for a snapshot: %w", err)
	}
	if made, err := copied(); err != nil {
		return err
	} else if !made {
		return errors.New("the snapshot failed at Daytona, which gave no reason: try again")
	}
	return errors.Join(a.snapshots().awaitActive(ctx, taken), d.pendingSnapshots().remove(name))
}

func (a api) awaitCopy(ctx context.Context, id string) error {
	return a.pollSandbox(ctx, id, func(_ context.Context, s sandbox) (bool, error) { return !s.in("snapshotting"), nil })
}

func (d *driver) Snapshots(ctx context.Context) ([]string, error) {
	a, err := d.api(ctx)
	if err != nil {
		return nil, err
	}
	pending, err := d.pendingSnapshots().read()
	if err != nil {
		return nil, err
	}
	var names []string
	for name, id := range pending {
		if s, err := a.find(ctx, id); err != nil {
			return nil, err
		} else if s.in("snapshotting") {
			names = append(names, name)
		}
	}
	own, err := a.snapshots().list(ctx)
	if err != nil {
		return nil, err
	}
	return cloud.SortedSet(slices.AppendSeq(names, maps.Keys(own))), nil
}

// list returns this installation's snapshots, keyed by our names. It leaves out those that are being deleted.
func (sa snapshotAPI) list(ctx context.Context) (map[string][]snapshot, error) {
	own := map[string][]snapshot{}
	for number := 1; number <= maxPages; number++ {
		var page struct {
			Items      []snapshot
			TotalPages int
		}
		query := url.Values{"name": {namePrefix(sa.api.config)}, "limit": {"100"}, "page": {strconv.Itoa(number)}}
		if err := sa.api.get(ctx, "/snapshots", query, &page); err != nil {
			return nil, err
		}
		for _, s := range page.Items {
			name, ours := strings.CutPrefix(s.Name, namePrefix(sa.api.config))
			if end := len(name) - nonceLength - 1; ours && end > 0 && name[end] == '-' && s.State != "removing" {
				own[name[:end]] = append(own[name[:end]], s)
			}
		}
		if number >= page.TotalPages {
			return own, nil
		}
	}
	return nil, fmt.Errorf("the list of snapshots has more than %d pages", maxPages)
}

// DeleteSnapshot first waits for a copy in progress, which would otherwise appear after the deletion.
func (d *driver) DeleteSnapshot(ctx context.Context, name string) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	pending, err := d.pendingSnapshots().read()
	if err == nil && pending[name] != "" {
		err = a.awaitCopy(ctx, pending[name])
	}
	if err != nil {
		return err
	}
	own, err := a.snapshots().list(ctx)
	if err != nil {
		return err
	}
	for _, s := range own[name] {
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			err := a.do(ctx, rest.Request{Method: http.MethodDelete, Path: s.path()}, nil)
			if isBusy(err) || isNotFound(err) {
				return isNotFound(err), nil
			}
			return true, err
		})
		if err != nil {
			return fmt.Errorf("delete the snapshot %s: %w", printable(s.Name), err)
		}
	}
	return d.pendingSnapshots().remove(name)
}

// forSize returns the stock snapshot of a size.
// It also accepts the name of any snapshot in the account, since on Daytona a snapshot determines the size.
func (sa snapshotAPI) forSize(ctx context.Context, size string) (snapshot, error) {
	if name, _, ok := stockSize(size); ok {
		size = name
	}
	base, err := sa.fetch(ctx, size)
	if err == nil && base.ID == "" {
		err = fmt.Errorf("there is no size %.80q at Daytona: use --size small, medium or large, or the name of a snapshot in your account", size)
	}
	return base, err
}

func (sa snapshotAPI) forCheckpoint(ctx context.Context, spec provider.Spec) (snapshot, error) {
	own, err := sa.list(ctx)
	if err != nil {
		return snapshot{}, err
	} else if len(own[spec.Snapshot]) == 0 {
		return snapshot{}, fmt.Errorf("the snapshot %s is no longer at Daytona", spec.Snapshot)
	}
	base := own[spec.Snapshot][0]
	if _, size, ok := stockSize(spec.Size); ok && (float64(size.CPU) != base.CPU || float64(size.Memory) != base.Mem) {
		fmt.Fprintf(sa.api.config.Progress, "A checkpoint keeps its size on Daytona: %g vCPU and %g GB of memory\n", base.CPU, base.Mem)
	}
	return base, nil
}
