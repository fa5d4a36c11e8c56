package main

import (
	"fmt"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

// peakMemory runs agentbox, and returns the most memory that was resident at once in the relay, its parent and
// all that they started, and the same with the command and its own added. Pages that they share count once for each.
// The relay must be running.
func peakMemory(t rig.T, dir rig.Dir, args ...string) (inRelay, inAll int64) {
	var relay struct{ PID int }
	dir.TryAgentbox("relay", "status", "--json").JSON(&relay)

	var said strings.Builder
	cmd := dir.Command("agentbox", args...)
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v", err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		all := listProcesses(t, dir)
		parent := all[relay.PID].parent
		if parent <= 1 {
			t.Fatalf("the relay has no parent")
		}
		inRelay = max(inRelay, all.resident(parent))
		inAll = max(inAll, all.resident(parent)+all.resident(cmd.Process.Pid))
		select {
		case err := <-done:
			if err != nil {
				t.Fatalf("%v: %s", err, &said)
			}
			return inRelay, inAll
		case <-time.After(10 * time.Millisecond):
		}
	}
}

type process struct {
	parent int
	kib    int64
}

type processes map[int]process

func listProcesses(t rig.T, dir rig.Dir) processes {
	all := processes{}
	for line := range strings.Lines(dir.Run("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=")) {
		var pid int
		var p process
		if _, err := fmt.Sscan(line, &pid, &p.parent, &p.kib); err != nil {
			t.Fatalf("read %q from ps: %v", line, err)
		}
		all[pid] = p
	}
	return all
}

// resident adds up the bytes of a process and its descendants.
func (all processes) resident(pid int) int64 {
	total := all[pid].kib << 10
	for child, p := range all {
		if p.parent == pid {
			total += all.resident(child)
		}
	}
	return total
}
