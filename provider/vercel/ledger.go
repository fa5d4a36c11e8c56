package vercel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const ledgerVersion = 1

// ledger names the snapshots of one place. Vercel gives them neither names nor tags.
type ledger struct{ path, place string }

type ledgerFile struct {
	Version int                `json:"version"`
	Places  map[string][]entry `json:"places"`
}

// entry is written before its snapshot is asked for. A session leaves at most one, so it can always be found.
type entry struct {
	Name    string `json:"name"`
	Box     string `json:"box"`
	Session string `json:"session"`
	Region  string `json:"region"`
	// ID is Vercel's, and is empty until the snapshot is known to be finished.
	ID string `json:"id,omitempty"`
	// Released marks one that was deleted. It is kept for as long as a sandbox would start from it.
	Released bool `json:"released,omitempty"`
}

func (a api) ledger() ledger {
	return ledger{path: filepath.Join(a.config.Dir, "snapshots.json"), place: a.place()}
}

func (l ledger) read() (ledgerFile, error) {
	var file ledgerFile
	data, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return ledgerFile{}, fmt.Errorf("read %s: %w", l.path, err)
	}
	if file.Version > ledgerVersion {
		return ledgerFile{}, fmt.Errorf("%s was written by a newer agentbox", l.path)
	}
	return file, nil
}

func (l ledger) entries() ([]entry, error) {
	file, err := l.read()
	return file.Places[l.place], err
}

// finished returns the entry of a snapshot that a sandbox can start from.
func (l ledger) finished(name string) (entry, error) {
	entries, err := l.entries()
	if err != nil {
		return entry{}, err
	}
	for _, e := range entries {
		if e.Name == name && e.ID != "" && !e.Released {
			return e, nil
		}
	}
	return entry{}, fmt.Errorf("there is no snapshot %s in %s at Vercel", name, l.place)
}

func (l ledger) update(ctx context.Context, change func([]entry) []entry) error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(l.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", l.path, err)
	}
	defer lock.Close()
	file, err := l.read()
	if err != nil {
		return err
	}
	if file.Places == nil {
		file.Places = map[string][]entry{}
	}
	file.Version, file.Places[l.place] = ledgerVersion, change(file.Places[l.place])
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.path, data, 0o600)
}
