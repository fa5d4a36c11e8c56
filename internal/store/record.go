package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	// formatVersion is the version of the records that this program writes, and the newest that it reads.
	formatVersion = 1
	// movedBoxVersion is the exception, for a box with a MachineID. An older program would act on the wrong machine, so it must refuse the record.
	movedBoxVersion = 2
)

var ownHeader = fmt.Appendf(nil, "{\n  \"version\": %d,", formatVersion)

func readRecord(path string, record any) error {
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
	// Decoding twice would double the time of a long list, so a record that starts as this program writes it is spared.
	if !bytes.HasPrefix(data, ownHeader) && json.Unmarshal(data, &header) == nil && header.Version > newest {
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
	// Then says what follows from deleting it.
	Then string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("%s is damaged: %v\nRestore that file from a backup, or delete it%s", e.Path, e.Cause, e.Then)
}

// IsDamaged reports whether err is about such a record.
func IsDamaged(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	return damaged
}

// Unreadable names each record of a box, a checkpoint or usage that cannot be read.
func (s Store) Unreadable() error {
	_, boxes := s.List()
	_, usage := s.AllUsage()
	return errors.Join(boxes, s.UnreadableCheckpoints(), usage)
}

// readIdentified is readRecord for a record that must hold the id that its file is named after.
// That catches what is valid JSON and no record, such as {} and null.
func readIdentified(path string, record any, id *string, then string) error {
	err := readRecord(path, record)
	if err == nil && *id+".json" != filepath.Base(path) {
		err = &DamagedError{Path: path, Cause: errors.New("it does not hold its own id")}
	}
	if damaged, ok := errors.AsType[*DamagedError](err); ok {
		damaged.Then = then
	}
	return err
}

func writeRecord(path string, record any) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// records lists the ids of the records in one of the store's folders, readable or not.
func (s Store) records(folder string) ([]string, error) {
	entries, err := os.ReadDir(s.Path(folder))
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
