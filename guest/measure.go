package guest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const (
	sampleTime = 500 * time.Millisecond
	// clockTick is the unit of the times in /proc, on every architecture that a box can have.
	clockTick = 10 * time.Millisecond
)

// measure reads /proc, not a cgroup, which only some providers give a box.
func measure(ctx context.Context, _ link.None) (usage guestapi.Usage, err error) {
	began := time.Now()
	_, before := sampleProcesses()
	select {
	case <-time.After(sampleTime):
	case <-ctx.Done():
		return usage, ctx.Err()
	}
	elapsed := time.Since(began)
	processes, after := sampleProcesses()

	for pid, stat := range processes {
		usage.Memory += memoryOf(pid, stat)
	}
	usage.CPU = float64(max(after-before, 0)*1000/elapsed) / 10
	usage.Processes = len(processes)
	return usage, nil
}

// sampleProcesses leaves out kernel threads, which have no memory. The CPU time includes that of the children that each has outlived.
func sampleProcesses() (processes map[int]processStat, cpu time.Duration) {
	processes = map[int]processStat{}
	for _, pid := range processIDs() {
		if stat := readStat(pid); stat != nil && stat[statVirtual] != "0" {
			processes[pid] = stat
			for field := statFirstTime; field <= statLastTime; field++ {
				cpu += time.Duration(stat.number(field)) * clockTick
			}
		}
	}
	return processes, cpu
}

// memoryOf divides shared pages among those that share them. For another user's process it has to count them whole.
func memoryOf(pid int, stat processStat) int64 {
	var kibibytes int64
	_, proportional, _ := strings.Cut(procFile(pid, "smaps_rollup"), "\nPss:")
	if _, err := fmt.Sscan(proportional, &kibibytes); err != nil {
		return int64(stat.number(statResident) * os.Getpagesize())
	}
	return kibibytes << 10
}
