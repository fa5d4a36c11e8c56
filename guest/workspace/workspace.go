// Package workspace is the box's half of a teleport.
package workspace

import "agentbox/teleport"

// Workspace is the project's copy in the box.
type Workspace = teleport.Workspace
