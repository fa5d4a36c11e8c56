package store

import (
	"errors"
	"io/fs"
)

// CarriedFile is one form of a file that was copied into a box.
type CarriedFile struct {
	// Path is absolute in the box.
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// CarriedFiles lists what a living box was given. For a box of an earlier release it is empty, and Box.Carried is all that is known.
func (s Store) CarriedFiles(id string) ([]CarriedFile, error) {
	var setup Setup
	if err := s.ReadDocument(id, SetupDocument, &setup); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return setup.Files, nil
}
