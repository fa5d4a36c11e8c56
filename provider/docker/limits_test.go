package docker

import (
	"testing"

	"agentbox/provider"
)

func TestLimitsOfABox(t *testing.T) {
	engineOf := func(mib int) capacity {
		return capacity{MemoryMiB: mib, LimitsMemory: true, LimitsSwap: true, LimitsProcesses: true}
	}
	laptop := engineOf(16384)
	for name, c := range map[string]struct {
		engine                 capacity
		spec                   provider.Spec
		memoryMiB, processes   int64
		leavesSwapToTheDefault bool
	}{
		"a small VM":              {engine: engineOf(2048), memoryMiB: 1536, processes: 2048},
		"a middling one":          {engine: engineOf(6144), memoryMiB: 4096, processes: 3072},
		"a laptop":                {engine: laptop, memoryMiB: 8192, processes: 8192},
		"a server":                {engine: engineOf(262144), memoryMiB: 131072, processes: 16384},
		"no controllers":          {engine: capacity{MemoryMiB: 16384}},
		"no limit on swap":        {engine: capacity{MemoryMiB: 16384, LimitsMemory: true}, memoryMiB: 8192, leavesSwapToTheDefault: true},
		"the user raises them":    {engine: laptop, spec: provider.Spec{MemoryMiB: 12000, Processes: 50000}, memoryMiB: 12000, processes: 50000},
		"the user removes them":   {engine: laptop, spec: provider.Spec{NoMemoryLimit: true, Processes: provider.NoProcessLimit}, processes: -1},
		"a repository lowers one": {engine: laptop, spec: provider.Spec{MemoryMiB: 512, MemorySuggested: true}, memoryMiB: 512, processes: 8192},
		"but cannot raise it":     {engine: laptop, spec: provider.Spec{MemoryMiB: 12000, MemorySuggested: true}, memoryMiB: 8192, processes: 8192},
	} {
		got := c.engine.resources(c.spec)
		var processes int64
		if got.PidsLimit != nil {
			processes = *got.PidsLimit
		}
		swap := c.memoryMiB << 20
		if c.leavesSwapToTheDefault {
			swap = -1
		}
		if got.Memory != c.memoryMiB<<20 || got.MemorySwap != swap || processes != c.processes {
			t.Errorf("%s: got %d MiB, %d bytes with swap, and %d processes", name, got.Memory>>20, got.MemorySwap, processes)
		}
	}
}
