// Package cgroup reads the limits that the kernel enforces on a box, and how often it has killed a process for memory.
// It knows both versions of cgroups. A file that is missing or unreadable means no limit.
package cgroup

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/guestapi"
)

// unlimited is below the number that version 1 shows for no limit, and above any real one.
const unlimited = 1 << 60

// Group is the cgroup of this process.
type Group struct {
	root fs.FS
	// memory and pids hold the group's folder for that controller, followed by those of its ancestors.
	memory, pids []string
}

// Own finds the cgroup of this process.
func Own() Group { return find(os.DirFS("/")) }

func find(root fs.FS) Group {
	membership, _ := fs.ReadFile(root, "proc/self/cgroup") // Without it, only the top folder is read.
	return Group{root: root, memory: folders(string(membership), "memory"), pids: folders(string(membership), "pids")}
}

// folders lists where a controller's files may be, the innermost first. A container has its own group mounted at the top,
// so the folders below that need not exist.
func folders(membership, controller string) (dirs []string) {
	top := "sys/fs/cgroup"
	group := "/"
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		if slices.Contains(strings.Split(fields[1], ","), controller) {
			top = path.Join(top, controller)
			group = fields[2]
			break
		} else if fields[1] == "" {
			group = fields[2]
		}
	}
	for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
		dirs = append(dirs, top+group)
	}
	return append(dirs, top)
}

// Limits returns the lowest limits of the group and its ancestors.
func (g Group) Limits() guestapi.Limits {
	return guestapi.Limits{
		Memory:    g.lowest(g.memory, "memory.max", "memory.limit_in_bytes"),
		Processes: g.lowest(g.pids, "pids.max"),
	}
}

func (g Group) lowest(dirs []string, names ...string) int64 {
	lowest := int64(unlimited)
	for _, dir := range dirs {
		for _, name := range names {
			content, _ := fs.ReadFile(g.root, path.Join(dir, name)) // Each version has only one of the names.
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64); err == nil {
				lowest = min(lowest, limit)
			}
		}
	}
	if lowest == unlimited {
		return 0
	}
	return lowest
}

// MemoryKills counts the group's processes that the kernel has killed for memory, whichever limit was reached.
// If the group cannot be read, it counts those of the whole machine, and own is false.
func (g Group) MemoryKills() (count int64, own bool) {
	for _, dir := range g.memory {
		for _, name := range []string{"memory.events", "memory.oom_control"} {
			if count, found := g.killsIn(path.Join(dir, name)); found {
				return count, true
			}
		}
	}
	count, _ = g.killsIn("proc/vmstat")
	return count, false
}

func (g Group) killsIn(file string) (count int64, found bool) {
	content, _ := fs.ReadFile(g.root, file) // A missing file has no such line.
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, "oom_kill "); ok {
			count, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return count, err == nil
		}
	}
	return 0, false
}
