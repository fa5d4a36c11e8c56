package guest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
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

// Fields of /proc/PID/stat, counted from the one after the program's name.
const (
	statFirstTime = 11
	statLastTime  = 14
	statVirtual   = 20
	statResident  = 21
)

// processSample is one process: the CPU time of it and of the children that it has outlived, and its resident bytes.
type processSample struct {
	dir      string
	cpu      time.Duration
	resident int64
}

// measure reads /proc, not a cgroup, which only some providers give a box.
func measure(ctx context.Context, _ link.None) (usage guestapi.Usage, err error) {
	began := time.Now()
	before, err := sampleProcesses()
	if err != nil {
		return usage, err
	}
	select {
	case <-time.After(sampleTime):
	case <-ctx.Done():
		return usage, ctx.Err()
	}
	elapsed := time.Since(began)
	after, err := sampleProcesses()
	var spent time.Duration
	for _, p := range before {
		spent -= p.cpu
	}
	for _, p := range after {
		spent += p.cpu
		usage.Memory += p.memory()
	}
	usage.CPU, usage.Processes = float64(max(spent, 0)*1000/elapsed)/10, len(after)
	return usage, err
}

// sampleProcesses leaves out kernel threads and zombies, which have no memory.
func sampleProcesses() (samples []processSample, err error) {
	dirs, err := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat") // A process that has just ended has no fields.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= statResident || fields[statVirtual] == "0" {
			continue
		}
		p := processSample{dir: dir, resident: kernelNumber(fields[statResident]) * int64(os.Getpagesize())}
		for _, ticks := range fields[statFirstTime : statLastTime+1] {
			p.cpu += time.Duration(kernelNumber(ticks)) * clockTick
		}
		samples = append(samples, p)
	}
	return samples, err
}

// memory divides shared pages among those that share them. For another user's process it has to count them whole.
func (p processSample) memory() int64 {
	rollup, err := os.ReadFile(p.dir + "/smaps_rollup")
	_, rest, found := strings.Cut(string(rollup), "\nPss:")
	if err != nil || !found {
		return p.resident
	}
	kibibytes, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return kernelNumber(kibibytes) << 10
}

func kernelNumber(field string) int64 {
	n, _ := strconv.ParseInt(field, 10, 64) // The kernel writes nothing else there.
	return n
}
