package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/ondisk"
	"agentbox/provider"
	"agentbox/provider/internal/pathset"
)

// completeMarker is a file that exists in a snapshot's folder only while the snapshot is complete.
const completeMarker = "whole"

func (h *host) snapshotsDir() string { return filepath.Join(h.config.Dir, ".snapshots") }

// snapshotDir holds a copy of each of a machine's private folders. No machine ever sees it.
func (h *host) snapshotDir(snapshot string) (string, error) {
	if !validID(snapshot) {
		return "", fmt.Errorf("%q is not the id of a snapshot", snapshot)
	}
	return filepath.Join(h.snapshotsDir(), snapshot), nil
}

func (h *host) Snapshot(ctx context.Context, id, snapshot string, omit []string) error {
	dir, err := h.snapshotDir(snapshot)
	if err != nil {
		return err
	}
	omitted, err := pathset.Omitted(omit)
	if err != nil {
		return err
	}
	return h.withLock(ctx, id, func(m machine, _ process, state provider.State) error {
		if state != provider.Running {
			return wrongStateError{state: state}
		}
		if err := os.MkdirAll(h.snapshotsDir(), 0o700); err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		lock, err := lockFolder(ctx, dir)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := copyPrivateFolders(ctx, m.dir, dir, omitted); err != nil {
			return errors.Join(err, removeTree(dir))
		}
		return os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o600)
	})
}

// restore fills the folders of a machine that has never run.
func (h *host) restore(ctx context.Context, snapshot string, m machine) error {
	dir, err := h.snapshotDir(snapshot)
	if err != nil {
		return err
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if _, err = lock.TryRLockContext(ctx, 5*time.Millisecond); err == nil {
		_, err = os.Stat(filepath.Join(dir, completeMarker))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the snapshot %s is gone or unfinished: take the checkpoint again", snapshot)
	} else if err != nil {
		return err
	}
	return copyPrivateFolders(ctx, dir, m.dir, nil)
}

func (h *host) Snapshots(context.Context) ([]string, error) {
	ids, err := ondisk.Names(h.snapshotsDir())
	if err != nil {
		return nil, fmt.Errorf("list local snapshots: %w", err)
	}
	return ids, nil
}

func (h *host) DeleteSnapshot(ctx context.Context, snapshot string) error {
	dir, err := h.snapshotDir(snapshot)
	if err != nil {
		return err
	}
	lock, err := lockFolder(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err := os.RemoveAll(filepath.Join(dir, completeMarker)); err != nil {
		return err
	}
	return removeTree(dir)
}
