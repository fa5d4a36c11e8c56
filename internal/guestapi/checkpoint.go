package guestapi

import "agentbox/internal/link"

const (
	// Carry writes each file of the tar archive on its stream to its absolute name.
	Carry link.Op[link.None, link.None] = "carry"
	// PrivatePaths lists what a checkpoint must leave out: conversations, logs, and carried and rendered files.
	PrivatePaths link.Op[link.None, [][]byte] = "private-paths"
)

// CheckpointRoute is where a box posts a CheckpointRequest. The reply is a sentence to print.
const CheckpointRoute = "/checkpoint"

// CheckpointRequest asks for a checkpoint of the box.
type CheckpointRequest struct {
	Name string `json:"name,omitempty"`
}
