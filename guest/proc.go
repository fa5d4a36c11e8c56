package guest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Fields of /proc/PID/stat, counted from the one after the program's name.
const (
	statState      = 0
	statParent     = 1
	statSession    = 3
	statForeground = 5
	statFirstTime  = 11
	statLastTime   = 14
	statStarted    = 19
	statVirtual    = 20
	statResident   = 21
)

// processStat is those fields. It is nil for a process that has ended, even if it is yet to be reaped.
type processStat []string

func readStat(pid int) processStat {
	stat := procFile(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= statResident || fields[statState] == "Z" {
		return nil
	}
	return fields
}

func (s processStat) number(field int) int {
	n, _ := strconv.Atoi(s[field]) // The kernel writes nothing else there.
	return n
}

// procFile is empty if the process has ended, or is another user's secret.
func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/", name))
	return string(content)
}

// processIDs lists all that the box can see.
func processIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc") // Without it, nothing can be found.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// birth names a living process for good, and is empty for any other.
func birth(pid int) string {
	if stat := readStat(pid); stat != nil {
		return stat[statStarted]
	}
	return ""
}

// kin is a living process, with its session and the process group that has its terminal.
type kin struct{ pid, session, foreground int }

// processTree has the children of each process.
type processTree map[int][]kin

func readProcessTree() processTree {
	tree := processTree{}
	for _, pid := range processIDs() {
		if stat := readStat(pid); stat != nil {
			parent := stat.number(statParent)
			tree[parent] = append(tree[parent], kin{pid: pid, session: stat.number(statSession), foreground: stat.number(statForeground)})
		}
	}
	return tree
}

func (t processTree) below(pid int) []kin {
	all := slices.Clone(t[pid])
	for _, child := range t[pid] {
		all = append(all, t.below(child.pid)...)
	}
	return all
}
