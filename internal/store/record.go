package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const (
	// formatVersion is the version of the records that this program writes, and the newest that it reads.
	formatVersion = 1
	// movedBoxVersion is the exception, for a box with a MachineID. An older program would act on the wrong machine, so it must refuse the record.
	movedBoxVersion = 2
)

var currentHeader = fmt.Appendf(nil, "{\n  \"version\": %d,", formatVersion)

// ReadFile reads a versioned JSON file. It refuses a newer version.
func ReadFile(path string, record any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header struct {
		Version int `json:"version"`
	}
	newest := formatVersion
	if _, isBox := record.(*Box); isBox {
		newest = movedBoxVersion
	}
	// Decoding twice would double the time of a long list, so the version is not decoded for a record with this program's own header.
	if !bytes.HasPrefix(data, currentHeader) && json.Unmarshal(data, &header) == nil && header.Version > newest {
		return fmt.Errorf("%s was written by a newer agentbox: upgrade this one", path)
	}
	if err := json.Unmarshal(data, record); err != nil {
		return &DamagedError{Path: path, Cause: err}
	}
	return nil
}

// DamagedError is a record that cannot be used.
type DamagedError struct {
	Path  string
	Cause error
	// AfterDelete says what happens once the file is deleted.
	AfterDelete string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("%s is damaged: %v\nRestore that file from a backup, or delete it%s", e.Path, e.Cause, e.AfterDelete)
}

// IsDamaged reports whether err is about such a record.
func IsDamaged(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	return damaged
}

// Unreadable names each record of a box, a checkpoint or usage that cannot be read.
func (s Store) Unreadable() error {
	_, boxes := s.List()
	_, usage := s.Usage.List()
	return errors.Join(boxes, s.Checkpoints.Unreadable(), usage)
}

// readIdentified is ReadFile for a record that must hold the id that its file is named after.
// That catches valid JSON that is not a record, such as {} and null.
func readIdentified(path string, record any, id *string, afterDelete string) error {
	err := ReadFile(path, record)
	if err == nil && *id+".json" != filepath.Base(path) {
		err = &DamagedError{Path: path, Cause: errors.New("it does not hold its own id")}
	}
	if damaged, ok := errors.AsType[*DamagedError](err); ok {
		damaged.AfterDelete = afterDelete
	}
	return err
}

// WriteFile replaces such a file atomically. The record has a field for DocumentVersion, under the key "version".
func WriteFile(path string, record any) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
