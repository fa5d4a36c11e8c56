// Package statefile reads and writes the JSON files that a provider stores on the host.
package statefile

import (
	"agentbox/internal/ondisk"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

// Write atomically replaces a file with JSON that only the user can read. It creates the file's folder.
func Write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return ondisk.Replace(path, bytes.NewReader(data), 0o600)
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
