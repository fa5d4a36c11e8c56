package daytona

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// noteLife is far longer than the server's lists lag.
const noteLife = 24 * time.Hour

// notes is a folder of what has been asked of Daytona lately, and may not be in its lists yet.
type notes string

// newMachines is keyed by machines' ids.
func (d *driver) newMachines() notes { return notes(filepath.Join(d.config.Dir, "new-machines")) }

// newSnapshots has, for a snapshot's name, the id of the machine that is being copied.
func (d *driver) newSnapshots() notes { return notes(filepath.Join(d.config.Dir, "new-snapshots")) }

func (n notes) put(name, value string) error {
	if err := os.MkdirAll(string(n), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(n), name), []byte(value), 0o600)
}

func (n notes) drop(name string) error {
	return unlessAbsent(os.Remove(filepath.Join(string(n), name)))
}

// read drops the notes that have outlived their use.
func (n notes) read() (map[string]string, error) {
	entries, err := os.ReadDir(string(n))
	found := map[string]string{}
	errs := []error{unlessAbsent(err)}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > noteLife {
			errs = append(errs, n.drop(entry.Name()))
		} else if value, err := os.ReadFile(filepath.Join(string(n), entry.Name())); err == nil {
			found[entry.Name()] = string(value)
		} else {
			errs = append(errs, unlessAbsent(err))
		}
	}
	return found, errors.Join(errs...)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
