// Package proc starts, inspects and kills the processes of a box.
//
// A process can exit at any moment, and another user's may be unreadable. Both are left out without an error.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"agentbox/internal/link"
)

// BoxVariable is in the environment of the box's processes. On a rented machine it tells them from the vendor's.
const BoxVariable = "AGENTBOX=1"

// Command prepares command to run in a session of its own.
func Command(command link.Command) *exec.Cmd {
	args := command.Args
	if len(args) == 0 {
		args = []string{"bash", "-l"}
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = link.Home
	for _, dir := range []string{command.Dir, link.Workspace} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			cmd.Dir = dir
			break
		}
	}
	cmd.Env = append(cmd.Environ(), command.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// running yields the processes that have not exited.
func running(yield func(procfs.Proc, procfs.ProcStat) bool) {
	all, _ := procfs.AllProcs() // Without /proc, there is nothing to list.
	for _, p := range all {
		stat, err := p.Stat()
		if err == nil && stat.State != zombie && !yield(p, stat) {
			return
		}
	}
}

const zombie = "Z"

// statOf fails for a process that has exited, even if it has not been reaped yet.
func statOf(pid int) (stat procfs.ProcStat, ok bool) {
	p, err := procfs.NewProc(pid)
	if err == nil {
		stat, err = p.Stat()
	}
	return stat, err == nil && stat.State != zombie
}

// StartTime tells a process from a later one with the same id. It is empty if the process has exited.
func StartTime(pid int) string {
	if stat, ok := statOf(pid); ok {
		return fmt.Sprint(stat.Starttime)
	}
	return ""
}

// AncestorNamed returns the caller's nearest ancestor whose name contains program, or else its topmost one below process 1.
func AncestorNamed(program string) (pid int) {
	for next := os.Getppid(); next > 1; {
		pid = next
		stat, ok := statOf(pid)
		if !ok || strings.Contains(stat.Comm, program) {
			return pid
		}
		next = stat.PPID
	}
	return pid
}

// Tree maps the id of each process to its children.
type Tree map[int][]procfs.ProcStat

// ReadTree lists the running processes.
func ReadTree() Tree {
	tree := Tree{}
	for _, stat := range running {
		tree[stat.PPID] = append(tree[stat.PPID], stat)
	}
	return tree
}

// Descendants returns the children of a process, their children, and so on.
func (t Tree) Descendants(pid int) []procfs.ProcStat {
	all := slices.Clone(t[pid])
	for _, child := range t[pid] {
		all = append(all, t.Descendants(child.PID)...)
	}
	return all
}

// HasBoxVariable reports whether BoxVariable is in the environment of a process.
func HasBoxVariable(p procfs.Proc) bool { return slices.Contains(environmentOf(p), BoxVariable) }

// ExitCode returns the code that a shell gives for a status: 128 plus the signal, if one killed the process.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// ReapUntil reaps this process's children, adopted ones included, until the given one exits.
func ReapUntil(child int) (status syscall.WaitStatus, err error) {
	for {
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == child || err != nil && !errors.Is(err, syscall.EINTR) {
			return status, err
		}
	}
}
