package box

import (
	"errors"
	"io/fs"
)

// isUnreadableCheckpoint reports whether a checkpoint of that id is on record, but cannot be read.
func (h *Host) isUnreadableCheckpoint(id string) bool {
	_, err := h.Store.Checkpoint(id)
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}
