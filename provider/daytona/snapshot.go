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

	"agentbox/provider/internal/rest"
)

// Snapshots have no labels, so ours are known by their names: the installation's prefix, our name, and a nonce.
// The nonce is there because a snapshot that takes a deleted one's name looks well, and cannot boot.
const nonceLength = 8

// snapshot is a disk that sandboxes start from. The zero value is one that does not exist.
type snapshot struct {
	ID, Name, State, ErrorReason, SandboxClass string

	CPU, Mem  float64
	RegionIDs []string
}

func (s snapshot) path() string { return "/snapshots/" + url.PathEscape(s.ID) }

func (a api) fetchSnapshot(ctx context.Context, idOrName string) (s snapshot, err error) {
	if err = a.get(ctx, snapshot{ID: idOrName}.path(), nil, &s); gone(err) {
		return snapshot{}, nil
	}
	return s, err
}

// awaitActive also wakes a snapshot that has gone unused for two weeks.
func (a api) awaitActive(ctx context.Context, s snapshot) error {
	if s.State == "inactive" {
		fmt.Fprintln(a.config.Progress, "Waking the snapshot, which has long been unused")
		err := a.once(ctx, s.path()+"/activate", nil, func() (bool, error) {
			now, err := a.fetchSnapshot(ctx, s.ID)
			return now.State != "inactive", err
		})
		if err != nil {
			return fmt.Errorf("wake the snapshot %s: %w", quote(s.Name), err)
		}
	}
	return await(ctx, func(ctx context.Context) (done bool, err error) {
		if s.State != "active" {
			if s, err = a.fetchSnapshot(ctx, s.ID); err != nil {
				return false, err
			}
		}
		switch s.State {
		case "", "removing":
			return false, errors.New("the snapshot has been deleted")
		case "error", "build_failed":
			return false, fmt.Errorf("the snapshot failed at Daytona: %s", quote(s.ErrorReason))
		}
		return s.State == "active", nil
	})
}

func (d *driver) TakeSnapshot(ctx context.Context, id, name string) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	s, err := a.running(ctx, id)
	if err != nil {
		return err
	}
	if err := d.newSnapshots().put(name, id); err != nil {
		return err
	}
	full := d.prefix() + name + "-" + strings.ToLower(rand.Text()[:nonceLength])
	var taken snapshot
	// A snapshot may have no record until its sandbox has been copied.
	copied := func() (bool, error) {
		err := a.awaitCopy(ctx, id)
		if err == nil {
			taken, err = a.fetchSnapshot(ctx, full)
		}
		return taken.ID != "", err
	}
	if err := a.once(ctx, s.path()+"/snapshot", map[string]string{"name": full}, copied); err != nil {
		return fmt.Errorf("ask for a snapshot: %w", err)
	}
	if made, err := copied(); err != nil {
		return err
	} else if !made {
		return errors.New("the snapshot failed at Daytona, which gave no reason: try again")
	}
	return errors.Join(a.awaitActive(ctx, taken), d.newSnapshots().drop(name))
}

func (a api) awaitCopy(ctx context.Context, id string) error {
	return a.steer(ctx, id, func(_ context.Context, s sandbox) (bool, error) { return !s.in("snapshotting"), nil })
}

func (d *driver) Snapshots(ctx context.Context) ([]string, error) {
	a, err := d.api(ctx)
	if err != nil {
		return nil, err
	}
	noted, err := d.newSnapshots().read()
	if err != nil {
		return nil, err
	}
	var names []string
	for name, id := range noted {
		if s, err := a.find(ctx, id); err != nil {
			return nil, err
		} else if s.in("snapshotting") {
			names = append(names, name)
		}
	}
	own, err := a.ownSnapshots(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.AppendSeq(names, maps.Keys(own))
	slices.Sort(names)
	return slices.Compact(names), nil
}

// ownSnapshots is keyed by our names, and leaves out those that are being removed.
func (a api) ownSnapshots(ctx context.Context) (map[string][]snapshot, error) {
	own := map[string][]snapshot{}
	for number := 1; number <= maxPages; number++ {
		var page struct {
			Items      []snapshot
			TotalPages int
		}
		if err := a.get(ctx, "/snapshots", url.Values{"name": {a.prefix()}, "limit": {"100"}, "page": {strconv.Itoa(number)}}, &page); err != nil {
			return nil, err
		}
		for _, s := range page.Items {
			name, ours := strings.CutPrefix(s.Name, a.prefix())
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

// DeleteSnapshot waits for a copy that is still being made, which would otherwise turn up later.
func (d *driver) DeleteSnapshot(ctx context.Context, name string) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	noted, err := d.newSnapshots().read()
	if err == nil && noted[name] != "" {
		err = a.awaitCopy(ctx, noted[name])
	}
	if err != nil {
		return err
	}
	own, err := a.ownSnapshots(ctx)
	if err != nil {
		return err
	}
	for _, s := range own[name] {
		err := await(ctx, func(ctx context.Context) (bool, error) {
			err := a.do(ctx, rest.Request{Method: http.MethodDelete, Path: s.path()}, nil)
			if busy(err) || gone(err) {
				return gone(err), nil
			}
			return true, err
		})
		if err != nil {
			return fmt.Errorf("delete the snapshot %s: %w", quote(s.Name), err)
		}
	}
	return d.newSnapshots().drop(name)
}
