// Package statefile reads and writes the JSON files that a provider stores on the host.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write atomically replaces a file with JSON that only the user can read. It creates the file's folder.
func Write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// renameio.WriteFile would keep the mode of an existing file.
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// Read decodes a file, and refuses one whose key "version" is above maxVersion.
// The error for a missing file is fs.ErrNotExist.
func Read(path string, maxVersion int, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > maxVersion {
		return fmt.Errorf("%s was written by a newer agentbox", path)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}
