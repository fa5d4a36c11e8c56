package vercel

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"agentbox/provider/internal/statefile"
)

const indexVersion = 1

// snapshotIndex is the file that names the snapshots of one place. Vercel gives them neither names nor tags.
type snapshotIndex struct{ path, place string }

type indexFile struct {
	Version int                `json:"version"`
	Places  map[string][]entry `json:"places"`
}

// entry is written before its snapshot is requested. A session leaves at most one snapshot, so the session identifies it.
type entry struct {
	Name    string `json:"name"`
	Box     string `json:"box"`
	Session string `json:"session"`
	Region  string `json:"region"`
	// ID is Vercel's, and is empty until the snapshot is known to be finished.
	ID string `json:"id,omitempty"`
	// Released marks a snapshot that the user deleted. It stays at Vercel while a sandbox would start from it.
	Released bool `json:"released,omitempty"`
}

func (a api) index() snapshotIndex {
	return snapshotIndex{path: filepath.Join(a.config.Dir, "snapshots.json"), place: a.place()}
}

func (index snapshotIndex) read() (indexFile, error) {
	var file indexFile
	if err := statefile.Read(index.path, indexVersion, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return indexFile{}, err
	}
	return file, nil
}

func (index snapshotIndex) entries() ([]entry, error) {
	file, err := index.read()
	return file.Places[index.place], err
}

// finished returns the entry of a snapshot that a sandbox can start from.
func (index snapshotIndex) finished(name string) (entry, error) {
	entries, err := index.entries()
	if err != nil {
		return entry{}, err
	}
	for _, e := range entries {
		if e.Name == name && e.ID != "" && !e.Released {
			return e, nil
		}
	}
	return entry{}, fmt.Errorf("there is no snapshot %s in %s at Vercel", name, index.place)
}

func (index snapshotIndex) update(ctx context.Context, change func([]entry) []entry) error {
	if err := os.MkdirAll(filepath.Dir(index.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(index.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", index.path, err)
	}
	defer lock.Close()
	file, err := index.read()
	if err != nil {
		return err
	}
	if file.Places == nil {
		file.Places = map[string][]entry{}
	}
	file.Version = indexVersion
	file.Places[index.place] = change(file.Places[index.place])
	return statefile.Write(index.path, file)
}
