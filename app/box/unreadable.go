package box

import (
	"errors"
	"io/fs"

	"agentbox/internal/store"
	"agentbox/teleport/work/savedwork"
)

// isUnreadableCheckpoint reports whether a checkpoint of that id is on record, but cannot be read.
func (pr Pruner) isUnreadableCheckpoint(id string) bool {
	_, err := pr.host.Store.Checkpoint(id)
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// mayBeOfUnreadableBox reports whether refs that no readable record names may belong to an unreadable one.
func (pr Pruner) mayBeOfUnreadableBox(leftover savedwork.Leftover) bool {
	if id := leftover.BoxID(); id != "" {
		_, err := pr.host.Store.Get(id)
		return !errors.Is(err, store.ErrNotFound)
	}
	_, unreadable := pr.host.Store.List()
	return unreadable != nil
}
