package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/text"
)

const (
	// termGrace is the time between SIGTERM and SIGKILL, in which programs can write their files and remove their locks.
	termGrace = 2 * time.Second
	// killTimeout limits the wait for processes that survive SIGKILL.
	killTimeout  = 15 * time.Second
	killInterval = 5 * time.Millisecond
)

// processInfo is what toKill needs to know of a process.
type processInfo struct {
	parent         int
	args           []string
	hasBoxVariable bool
}

func (p processInfo) program() string {
	if len(p.args) == 0 {
		return ""
	}
	return p.args[0]
}

// processTable holds the running processes by id.
type processTable map[int]processInfo

func readProcessTable(readEnvironments bool) processTable {
	table := processTable{}
	for p, stat := range running {
		args, _ := p.CmdLine() // It is empty for a process that has just exited.
		table[p.PID] = processInfo{parent: stat.PPID, args: args, hasBoxVariable: readEnvironments && HasBoxVariable(p)}
	}
	return table
}

// withAncestors returns a process and its ancestors.
func (t processTable) withAncestors(pid int) []int {
	var pids []int
	for pid != 0 && !slices.Contains(pids, pid) {
		pids = append(pids, pid)
		pid = t[pid].parent
	}
	return pids
}

// toKill lists the box's processes, except the guest (self), those that must survive, and the ancestors of both.
//
// If process 1 was started to run the guest, the box has its own PID namespace, and every process is the box's. On a
// rented machine, the box's processes descend from the init process or have BoxVariable. Anywhere else, only the
// guest's descendants count.
func (t processTable) toKill(self int, rented bool) []int {
	spared := t.withAncestors(self)
	for pid, process := range t {
		if process.mustSurvive() {
			spared = append(spared, t.withAncestors(pid)...)
		}
	}
	top := self
	if rented {
		top = t[self].parent
	}
	ownNamespace := !rented && slices.Contains(t[1].args, link.GuestDir+"/"+link.GuestName)
	var pids []int
	for pid, process := range t {
		inBox := ownNamespace || process.hasBoxVariable || slices.Contains(t.withAncestors(pid), top)
		if inBox && !slices.Contains(spared, pid) {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// mustSurvive is true of the processes that carry the link, and of the box's Docker engine, which only a boot can
// start. It is not true of the engine's containers.
func (p processInfo) mustSurvive() bool {
	switch path.Base(p.program()) {
	case link.GuestName:
		return len(p.args) > 1 && (p.args[1] == "link" || p.args[1] == "reach")
	case "dockerd", "containerd":
		return true
	}
	return false
}

// ProbePidfd has the Go runtime test for pidfd support now, and not when the guest first starts a program.
// That test runs a clone that shares the guest's memory and signal handlers. If KillAll signals it, the guest crashes.
func ProbePidfd() error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Release()
}

// KillAll sends SIGTERM to the box's processes, and SIGKILL to those that are left after termGrace.
func KillAll(ctx context.Context, rented bool) error {
	began := time.Now()
	signalled := map[int]bool{}
	for {
		table := readProcessTable(rented)
		pids := table.toKill(os.Getpid(), rented)
		switch {
		case len(pids) == 0:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Since(began) > killTimeout:
			return table.survivorsError(pids)
		case time.Since(began) > termGrace:
			signalAll(ctx, pids, syscall.SIGKILL)
		default:
			pids = slices.DeleteFunc(pids, func(pid int) bool { return signalled[pid] })
			// An interactive shell ignores SIGTERM, and a stopped process acts on no signal until it continues.
			signalAll(ctx, pids, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT)
			for _, pid := range pids {
				signalled[pid] = true
			}
		}
		time.Sleep(killInterval)
	}
}

func (t processTable) survivorsError(pids []int) error {
	var names []string
	for _, pid := range pids {
		names = append(names, fmt.Sprintf("%.60s (%d)", t[pid].program(), pid))
	}
	return fmt.Errorf("these processes in the box could not be killed: %s\n`agentbox stop` ends them", text.Some(names, 5))
}

// signalAll uses sudo for the processes of other users. It reports no error: the caller checks whether they exit.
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
