package box

import (
	"errors"
	"io/fs"

	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// isUnreadableCheckpoint reports whether a checkpoint of that id is on record, but cannot be read.
func (h *Host) isUnreadableCheckpoint(id string) bool {
	_, err := h.Store.Checkpoint(id)
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// mayBeOfUnreadableBox reports whether refs that no readable record names may belong to an unreadable one.
func (h *Host) mayBeOfUnreadableBox(leftover work.Leftover) bool {
	if id := leftover.BoxID(); id != "" {
		_, err := h.Store.Get(id)
		return !errors.Is(err, store.ErrNotFound)
	}
	_, unreadable := h.Store.List()
	return unreadable != nil
}
