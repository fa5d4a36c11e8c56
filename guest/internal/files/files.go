// Package files names the files that several parts of the guest share, and reads and writes them.
package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

const (
	// BinDir is on the box's PATH, and holds the guest under each of its names.
	BinDir = link.StateDir + "/bin"
	// Guest is a symbolic link to the binary that the provider installed, until an upgrade replaces it with a file.
	Guest = BinDir + "/" + link.GuestName
	// Environment holds the variables that the host has set, as a JSON object.
	Environment = link.StateDir + "/environment.json"
	// TaskMarkers holds a file for each run_once task that has succeeded.
	TaskMarkers = link.StateDir + "/tasks"
)

// ReadJSON decodes a file into value. If the file does not exist, value is unchanged.
func ReadJSON(path string, value any) error {
	data, err := ondisk.ReadOptional(path)
	if data == nil {
		return err
	}
	if err := DecodeJSON(data, value); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// DecodeJSON keeps numbers exact, so that they can be written back unchanged.
func DecodeJSON(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(value)
}

// Replace writes a file atomically, with mode 0600.
func Replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// WriteJSON replaces a file with the encoding of value.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Replace(path, data)
}

// Append adds data to a file in one write, so that the entries of concurrent writers do not interleave.
func Append(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// ChownToUser gives a file that was written under sudo to the box's user, who could otherwise not update it.
func ChownToUser(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Lchown(path, link.UID, link.UID)
}
