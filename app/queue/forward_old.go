package queue

import (
	"context"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// Fleet is the old name of Queue.
//
//go:fix inline
type Fleet = Queue

// File is the old name of Add.
//
//go:fix inline
func (f Queue) File(ctx context.Context, options box.CreateOptions, task Task) (store.Box, error) {
	return f.Add(ctx, options, task)
}
