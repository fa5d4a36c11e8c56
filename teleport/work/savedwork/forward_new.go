// Package savedwork saves the work of a box that is destroyed, lists it and restores it.
package savedwork

import "agentbox/teleport/work"

// These types are moving here from package work.
type (
	Box         = work.SavedBox
	Refs        = work.SavedRefs
	Leftover    = work.Leftover
	Restoration = work.Restoration
)

// These functions are moving here from package work.
var (
	List          = work.ListSaved
	Read          = work.ReadSaved
	Save          = work.Save
	SaveLanded    = work.SaveLanded
	Unfinished    = work.Unfinished
	Finish        = work.Finish
	Backup        = work.Backup
	DeleteBackups = work.DropInterim
	Leftovers     = work.Leftovers
	Release       = work.Release
)
