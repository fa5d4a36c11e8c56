package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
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

// Scratch is a folder for a box's temporary files, which is deleted with the box.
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

// TempDir makes a new folder in a box's scratch folder. The caller removes it.
func (s Store) TempDir(id, prefix string) (string, error) {
	scratch, err := s.Scratch(id)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(scratch, prefix)
}

// readAll reads the records in one of the store's folders, concurrently. It skips a record that has just been removed.
// unreadable names each record that it could not read, and err is about the folder itself.
func readAll[T any](s folder, name string, read func(id string) (T, error)) (all []T, unreadable, err error) {
	ids, err := s.records(name)
	records := make([]T, len(ids))
	errs := make([]error, len(ids))
	var readers sync.WaitGroup
	stride := min(runtime.GOMAXPROCS(0), len(ids))
	for first := range stride {
		readers.Go(func() {
			for i := first; i < len(ids); i += stride {
				records[i], errs[i] = read(ids[i])
			}
		})
	}
	readers.Wait()
	all = records[:0]
	for i, failure := range errs {
		if failure == nil {
			all = append(all, records[i])
		} else if !errors.Is(failure, ErrNotFound) && !errors.Is(failure, fs.ErrNotExist) {
			unreadable = errors.Join(unreadable, failure)
		}
	}
	return all, unreadable, err
}
