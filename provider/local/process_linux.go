package local

import (
	"agentbox/internal/wait"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process identifies one process. Its pid alone would not, since pids are reused.
type process struct {
	PID int `json:"pid"`
	// Started is the host's boot id, and the clock tick at which the process started.
	Started string `json:"birth"`
}

// status is a process at one moment.
type status struct {
	process
	parent int
	// state is the letter that ps shows, or empty for a process that is gone.
	state string
}

func (s status) ended() bool   { return s.state == "" || s.state == "Z" || s.state == "X" }
func (s status) stopped() bool { return s.state == "T" }

var bootID = sync.OnceValues(func() ([]byte, error) { return os.ReadFile("/proc/sys/kernel/random/boot_id") })

// readStatus describes whichever process has the pid now. A hidden process of another user counts as gone.
func readStatus(pid int) (status, error) {
	boot, err := bootID()
	if err != nil {
		return status{}, err
	}
	var stat procfs.ProcStat
	proc, err := procfs.NewProc(pid)
	if err == nil {
		stat, err = proc.Stat()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || errors.Is(err, fs.ErrPermission) {
		return status{}, nil
	} else if err != nil {
		return status{}, err
	}
	started := fmt.Sprintf("%s/%d", bytes.TrimSpace(boot), stat.Starttime)
	return status{process: process{PID: pid, Started: started}, parent: stat.PPID, state: stat.State}, nil
}

func (p process) status() (status, error) {
	now, err := readStatus(p.PID)
	if err != nil || now.process != p {
		return status{}, err
	}
	return now, nil
}

// signal does nothing to a process that is gone, nor to one that has since been given its pid.
func (p process) signal(signal syscall.Signal) error {
	// The handle is a pidfd, which stays with one process: the one whose start time is checked next.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }() // It fails only on Windows.
	if now, err := p.status(); err != nil || now.process != p {
		return err
	}
	if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal process %d: %w", p.PID, err)
	}
	return nil
}

// await returns once the process has reached a status, or ctx ends.
func (p process) await(ctx context.Context, reached func(status) bool) error {
	for {
		if now, err := p.status(); err != nil || reached(now) {
			return err
		}
		if err := wait.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
}

// generations returns the process, then its children, then theirs. For the first process of a pid
// namespace that is everything in the namespace, since it adopts the orphans.
func (p process) generations() ([][]status, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var generation []status
	children := map[int][]status{}
	for _, proc := range procs {
		now, err := readStatus(proc.PID)
		switch {
		case err != nil:
			return nil, err
		case now.process == p:
			generation = []status{now}
		case now.PID != 0:
			children[now.parent] = append(children[now.parent], now)
		}
	}

	var generations [][]status
	for len(generation) > 0 {
		generations = append(generations, generation)
		var next []status
		for _, parent := range generation {
			next = append(next, children[parent.PID]...)
		}
		generation = next
	}
	return generations, nil
}
