package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/text"
)

const (
	// endGrace is the time that programs get to write their files and remove their locks.
	endGrace = 2 * time.Second
	// killTimeout bounds the wait for processes that SIGKILL has not ended.
	killTimeout = 15 * time.Second
	killPause   = 5 * time.Millisecond
)

// processInfo is what decides whether a process is one to end.
type processInfo struct {
	parent int
	args   []string
	// marked is set if its environment has boxMark.
	marked bool
}

// processTable maps ids to the living processes.
type processTable map[int]processInfo

func readProcessTable(withMarks bool) processTable {
	table := processTable{}
	for _, pid := range processIDs() {
		stat := readStat(pid)
		if stat == nil {
			continue
		}
		table[pid] = processInfo{
			parent: stat.number(statParent),
			args:   strings.Split(strings.TrimSuffix(procFile(pid, "cmdline"), "\x00"), "\x00"),
			marked: withMarks && hasBoxMark(pid),
		}
	}
	return table
}

// lineage is a process and its ancestors.
func (t processTable) lineage(pid int) []int {
	var line []int
	for pid != 0 && !slices.Contains(line, pid) {
		line = append(line, pid)
		pid = t[pid].parent
	}
	return line
}

// toEnd lists the box's processes, without the guest self, what runs it, and what carries its link.
//
// If process 1 was started to run the guest, the box has a PID namespace of its own and all in it is
// the box's. On a rented machine the box's processes are below the keeper, or have its mark.
// Anywhere else only the guest's descendants are taken to be.
func (t processTable) toEnd(self int, kept bool) []int {
	spared := t.lineage(self)
	for pid, process := range t {
		if process.isPlumbing() {
			spared = append(spared, t.lineage(pid)...)
		}
	}
	top := self
	if kept {
		top = t[self].parent
	}
	ownNamespace := !kept && slices.Contains(t[1].args, link.GuestDir+"/"+link.GuestName)
	var pids []int
	for pid, process := range t {
		inBox := ownNamespace || process.marked || slices.Contains(t.lineage(pid), top)
		if inBox && !slices.Contains(spared, pid) {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// isPlumbing is true of what carries the link, and of the box's Docker engine, which only a boot can start.
// The engine's containers are not.
func (p processInfo) isPlumbing() bool {
	if len(p.args) == 0 {
		return false
	}
	switch path.Base(p.args[0]) {
	case link.GuestName:
		return len(p.args) > 1 && (p.args[1] == "link" || p.args[1] == "reach")
	case "dockerd", "containerd":
		return true
	}
	return false
}

// probePidfd has the Go runtime test for pidfd support now, and not when the guest first starts a program.
// That test runs a clone that shares the guest's memory and signal handlers. If endProcesses signals it, the guest crashes.
func probePidfd() error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Release()
}

// endProcesses asks the box's processes to end, and kills those that have not after endGrace.
func endProcesses(ctx context.Context, kept bool) error {
	began := time.Now()
	asked := map[int]bool{}
	for {
		table := readProcessTable(kept)
		pids := table.toEnd(os.Getpid(), kept)
		switch {
		case len(pids) == 0:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Since(began) > killTimeout:
			return table.survivors(pids)
		case time.Since(began) > endGrace:
			signalAll(ctx, pids, syscall.SIGKILL)
		default:
			pids = slices.DeleteFunc(pids, func(pid int) bool { return asked[pid] })
			// An interactive shell ignores SIGTERM, and a stopped process acts on no signal until it continues.
			signalAll(ctx, pids, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT)
			for _, pid := range pids {
				asked[pid] = true
			}
		}
		time.Sleep(killPause)
	}
}

func (t processTable) survivors(pids []int) error {
	var names []string
	for _, pid := range pids {
		names = append(names, fmt.Sprintf("%.60s (%d)", t[pid].args[0], pid))
	}
	return fmt.Errorf("these processes in the box could not be ended: %s\n`agentbox stop` ends them", text.Some(names, 5))
}

// signalAll uses sudo for the processes of other users. Its caller sees whether they end.
func signalAll(ctx context.Context, pids []int, signals ...syscall.Signal) {
	for _, signal := range signals {
		var others []string
		for _, pid := range pids {
			if errors.Is(syscall.Kill(pid, signal), syscall.EPERM) {
				others = append(others, strconv.Itoa(pid))
			}
		}
		if len(others) > 0 {
			args := []string{"-n", "bash", "-c", `kill "$@"`, "kill", fmt.Sprint("-", int(signal))}
			_ = exec.CommandContext(ctx, "sudo", append(args, others...)...).Run()
		}
	}
}
