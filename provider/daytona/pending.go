package daytona

import (
	"agentbox/internal/ondisk"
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
	if err := os.Remove(filepath.Join(string(n), name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// read returns the entries, and removes those older than pendingLifetime.
func (n pendingDir) read() (map[string]string, error) {
	names, err := ondisk.Names(string(n))
	found := map[string]string{}
	for _, name := range names {
		path := filepath.Join(string(n), name)
		if info, statErr := os.Stat(path); statErr == nil && time.Since(info.ModTime()) > pendingLifetime {
			err = errors.Join(err, n.remove(name))
			continue
		}
		value, readErr := ondisk.ReadOptional(path)
		if value != nil {
			found[name] = string(value)
		}
		err = errors.Join(err, readErr)
	}
	return found, err
}
