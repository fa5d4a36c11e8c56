package work

import (
	"time"

	"agentbox/internal/store"
	"agentbox/teleport/work/journal"
)

// OldWrites has moved to package journal.
//
//go:fix inline
func OldWrites(state store.Store, project string, before time.Time) ([]journal.OldWrite, error) {
	return journal.OldWrites(state, project, before)
}
