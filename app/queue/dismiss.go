package queue

import (
	"context"

	"agentbox/internal/store"
)

// InInbox is true of a box that needs the user, who has not dealt with it yet.
func InInbox(r Report) bool {
	switch {
	case !r.Settled() || r.State == Idle:
		return false
	case r.Approval != "":
		return true
	case r.Box.Halt != nil:
		return !r.Box.Halt.Seen
	}
	return !r.Box.Turn.Seen
}

// Dismiss takes a box out of the inbox until something else happens to it.
func (q Queue) Dismiss(ctx context.Context, id string) error {
	_, err := q.host.Store.Update(ctx, id, func(b *store.Box) {
		b.Turn.Seen = true
		if b.Halt != nil {
			b.Halt.Seen = true
		}
	})
	return err
}
