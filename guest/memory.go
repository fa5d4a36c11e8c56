package guest

import (
	"context"
	"path/filepath"

	"agentbox/guest/internal/files"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

func readMemory(_ context.Context, folder string) (guestapi.Memory, error) {
	folder = filepath.Join(link.Home, folder)
	memory, err := agent.ReadMemory(folder)
	var base guestapi.MemoryBase
	// Without a base all lines count as new, and a merge keeps those of both sides.
	if files.ReadJSON(guestapi.MemoryBasePath(folder), &base) == nil {
		memory.Base = base.Files
	}
	return memory, err
}
