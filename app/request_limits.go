package app

import (
	"strconv"

	"agentbox/app/box"
	"agentbox/provider"
	"agentbox/schema"
)

// parseLimits reads the flags --memory and --processes into spec. For both, 0 removes the default limit.
func parseLimits(spec *provider.Spec, memory, processes string) (err error) {
	if spec.MemoryMiB, err = schema.ParseMiB(memory); err != nil {
		return Invalidf("--memory: %w", err)
	}
	spec.NoMemoryLimit = memory != "" && spec.MemoryMiB == 0
	if processes == "" {
		return nil
	}
	count, err := strconv.Atoi(processes)
	if err != nil {
		return Invalidf("--processes is a number such as 4096, or 0 for no limit, not %q", processes)
	}
	if spec.Processes, err = box.ProcessLimit(count); err != nil {
		return Invalidf("--processes: %w", err)
	}
	return nil
}
