package proc

import (
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

// exitingFlags are the kernel's PF_EXITING and PF_SIGNALED.
const exitingFlags = 0x4 | 0x400

// Group holds the members of a process group.
type Group []procfs.ProcStat

// ReadGroup lists a process group. It reads no file of any other process, so it is cheap enough to poll.
func ReadGroup(id int) (group Group) {
	all, _ := procfs.AllProcs() // Without /proc, there is nothing to list.
	for _, p := range all {
		if its, err := syscall.Getpgid(p.PID); err != nil || its != id {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			group = append(group, stat)
		}
	}
	return group
}

// HasStopped reports whether a signal has stopped a member.
func (g Group) HasStopped() bool {
	return slices.ContainsFunc(g, func(member procfs.ProcStat) bool { return member.State == "T" })
}

// HasExiting reports whether a member has begun to exit, and not finished. Freeing much memory can take seconds.
func (g Group) HasExiting() bool {
	return slices.ContainsFunc(g, func(member procfs.ProcStat) bool {
		finished := member.State == zombie && member.NumThreads <= 1
		return member.Flags&exitingFlags != 0 && !finished
	})
}
