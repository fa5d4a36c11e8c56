package queue

// Fleet is the old name of Queue.
//
//go:fix inline
type Fleet = Queue
