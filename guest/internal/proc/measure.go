package proc

import (
	"context"
	"time"

	"github.com/prometheus/procfs"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/wait"
)

const (
	sampleTime = 500 * time.Millisecond
	// clockTick is the unit of the times in /proc, on every architecture that a box can have.
	clockTick = 10 * time.Millisecond
)

// Measure reports the CPU and memory use of the box's processes. It reads /proc, since only some providers give a box a cgroup.
func Measure(ctx context.Context, _ link.None) (usage guestapi.Usage, err error) {
	began := time.Now()
	_, before := sampleProcesses()
	if err := wait.Sleep(ctx, sampleTime); err != nil {
		return usage, err
	}
	elapsed := time.Since(began)
	processes, after := sampleProcesses()

	for p, resident := range processes {
		usage.Memory += memoryOf(p, resident)
	}
	usage.CPU = float64(max(after-before, 0)*1000/elapsed) / 10
	usage.Processes = len(processes)
	return usage, nil
}

// sampleProcesses returns the resident memory of each process, and their total CPU time with that of their reaped children.
// It leaves out kernel threads, which have no memory.
func sampleProcesses() (resident map[procfs.Proc]int, cpu time.Duration) {
	resident = map[procfs.Proc]int{}
	for p, stat := range running {
		if stat.VSize != 0 {
			resident[p] = stat.ResidentMemory()
			cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
		}
	}
	return resident, cpu
}

// memoryOf divides shared pages among the processes that share them. That figure is unreadable for another user's
// process, whose resident memory then counts in full.
func memoryOf(p procfs.Proc, resident int) int64 {
	rollup, err := p.ProcSMapsRollup()
	if err != nil {
		return int64(resident)
	}
	return int64(rollup.Pss)
}
