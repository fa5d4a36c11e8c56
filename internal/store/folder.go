package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// folder is the installation's folder, which Store and each of its parts work in.
type folder struct{ home string }

// Path is a path inside the store.
func (s folder) Path(parts ...string) string {
	return filepath.Join(append([]string{s.home}, parts...)...)
}

// Dir is a private folder inside the store, made if it is missing.
func (s folder) Dir(parts ...string) (string, error) {
	dir := s.Path(parts...)
	return dir, os.MkdirAll(dir, 0o700)
}

// Scratch is a folder for a box's temporary files, which goes when the box does.
func (s folder) Scratch(id string) (string, error) { return s.Dir("work", id) }

func (s folder) boxFile(id string) string { return s.Path("state", id+".json") }

// locked runs f while no other process changes a record.
func (s folder) locked(ctx context.Context, f func() error) error {
	if _, err := s.Dir(); err != nil {
		return err
	}
	unlock, err := lock(ctx, s.Path("state.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	return f()
}

// records lists the ids of the records in one of the store's folders, readable or not.
func (s folder) records(name string) ([]string, error) {
	entries, err := os.ReadDir(s.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids, err
}
