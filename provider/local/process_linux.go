package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process names one process for good. Its pid alone would not: pids are used again.
type process struct {
	PID int `json:"pid"`
	// Birth is the boot of the host and the clock tick at which the process started.
	Birth string `json:"birth"`
}

// status is a process at one moment.
type status struct {
	process
	parent int
	// state is the letter that ps shows, or zero for a process that is gone.
	state byte
}

func (s status) ended() bool   { return s.state == 0 || s.state == 'Z' || s.state == 'X' }
func (s status) stopped() bool { return s.state == 'T' }

var bootID = sync.OnceValues(func() ([]byte, error) { return os.ReadFile("/proc/sys/kernel/random/boot_id") })

// readStatus describes whichever process has the pid now. That of another user may be hidden.
func readStatus(pid int) (status, error) {
	boot, err := bootID()
	if err != nil {
		return status{}, err
	}
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || errors.Is(err, fs.ErrPermission) {
		return status{}, nil
	} else if err != nil {
		return status{}, err
	}
	// The fields follow the program's name, which may hold anything.
	const stateField, parentField, startField = 0, 1, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return status{}, fmt.Errorf("read the status of process %d: too few fields", pid)
	}
	parent, err := strconv.Atoi(fields[parentField])
	birth := string(bytes.TrimSpace(boot)) + "/" + fields[startField]
	return status{process: process{PID: pid, Birth: birth}, parent: parent, state: fields[stateField][0]}, err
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
	// The handle is a pidfd, which stays with one process: the one whose birth is checked next.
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

// await returns once the process has reached a status, or with the cause of ctx's end.
func (p process) await(ctx context.Context, reached func(status) bool) error {
	for {
		if now, err := p.status(); err != nil || reached(now) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Millisecond):
		}
	}
}

// generations returns the process, then its children, then theirs. For the first process of a pid
// namespace that is everything in the namespace, since it adopts the orphans.
func (p process) generations() ([][]status, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var generation []status
	children := map[int][]status{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		now, err := readStatus(pid)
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
