package daytona

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// pendingLifetime is far longer than the lag of the server's lists.
const pendingLifetime = 24 * time.Hour

// pendingDir is a folder with a file for each recently requested resource, which Daytona may not list yet.
type pendingDir string

// pendingMachines is keyed by machine id.
func (d *driver) pendingMachines() pendingDir {
	return pendingDir(filepath.Join(d.config.Dir, "new-machines"))
}

// pendingSnapshots maps a snapshot's name to the id of the machine that is being copied.
func (d *driver) pendingSnapshots() pendingDir {
	return pendingDir(filepath.Join(d.config.Dir, "new-snapshots"))
}

func (n pendingDir) put(name, value string) error {
	if err := os.MkdirAll(string(n), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(n), name), []byte(value), 0o600)
}

func (n pendingDir) remove(name string) error {
	return ignoreNotExist(os.Remove(filepath.Join(string(n), name)))
}

// read returns the entries, and removes those older than pendingLifetime.
func (n pendingDir) read() (map[string]string, error) {
	entries, err := os.ReadDir(string(n))
	found := map[string]string{}
	errs := []error{ignoreNotExist(err)}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > pendingLifetime {
			errs = append(errs, n.remove(entry.Name()))
		} else if value, err := os.ReadFile(filepath.Join(string(n), entry.Name())); err == nil {
			found[entry.Name()] = string(value)
		} else {
			errs = append(errs, ignoreNotExist(err))
		}
	}
	return found, errors.Join(errs...)
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
