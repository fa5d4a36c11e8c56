package session

import (
	"errors"
	"os/exec"
	"syscall"
	"time"

	"agentbox/guest/internal/cgroup"
	"agentbox/guest/internal/proc"
	"agentbox/internal/guestapi"
)

const (
	// watchInterval is how often a program's process group and the count of kills for memory are read.
	watchInterval = 200 * time.Millisecond
	// watcherThreads is how many threads a process needs to watch a program and report its exit.
	watcherThreads = 4
	// minVictimKiB is the least memory that a program must have used for a kill outside its own cgroup to be taken as its own.
	minVictimKiB = 48 << 10
)

// programCommand runs args as a shell would, which also runs a script that names no interpreter.
func programCommand(args []string) *exec.Cmd {
	return exec.Command("bash", append([]string{"-c", `exec -- "$@"`, "agentbox"}, args...)...)
}

// killCounter tells the kills for memory that a program has survived from one that may have ended it.
// The kernel does not say which process it has killed.
type killCounter struct {
	// survived is the count that the program has outlived by a whole interval.
	survived int64
	// previous is the count at the last look that found no process of the program exiting.
	previous int64
}

// observe takes the count, and whether a process of the program was exiting just after it was read.
func (k *killCounter) observe(count int64, exiting bool) {
	if exiting {
		k.previous = k.survived
		return
	}
	k.survived = k.previous
	k.previous = count
}

// explains reports whether a lack of memory has ended a program. A wrapper passes on the code of the process that it runs.
func (k *killCounter) explains(code int, count int64) bool {
	return code == guestapi.KilledCode && count > k.survived
}

// watcher follows a program until it exits.
type watcher struct {
	cgroup cgroup.Group
	kills  killCounter
	// resume, if set, is called when a process of the program has stopped. The signal is 0 if it is not known.
	resume func(syscall.Signal)
}

// newWatcher must be called before the program starts.
func newWatcher() *watcher {
	w := &watcher{cgroup: cgroup.Own()}
	count, _ := w.cgroup.MemoryKills()
	w.kills = killCounter{survived: count, previous: count}
	return w
}

// wait returns how a child of this process has ended. group is its process group.
func (w *watcher) wait(pid, group int) guestapi.Exit {
	proc.ReserveThreads(watcherThreads)
	statuses := make(chan childStatus)
	go sendStatuses(pid, statuses)
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.look(group)
		case status := <-statuses:
			if !status.Stopped() {
				return w.exit(proc.ExitCode(status.WaitStatus), status.peakKiB)
			} else if w.resume != nil {
				w.resume(status.StopSignal())
			}
		}
	}
}

// look also finds a stopped process below the child, such as the agent behind a wrapper, of which no wait tells.
// It cannot undo `agentbox pause`, which stops parents before their children and continues them after.
func (w *watcher) look(group int) {
	count, _ := w.cgroup.MemoryKills()
	members := proc.ReadGroup(group)
	w.kills.observe(count, members.HasExiting())
	if w.resume != nil && members.HasStopped() {
		w.resume(0)
	}
}

// mayBeVictim reports whether a counted kill may have hit a program that used that much memory. A count that is the whole
// machine's includes the kills in other containers, and the kernel picks large processes.
func mayBeVictim(ownCount bool, peakKiB int64) bool { return ownCount || peakKiB >= minVictimKiB }

func (w *watcher) exit(code int, peakKiB int64) guestapi.Exit {
	count, own := w.cgroup.MemoryKills()
	if !w.kills.explains(code, count) || !mayBeVictim(own, peakKiB) {
		return guestapi.Exit{Code: code}
	}
	return guestapi.Exit{Code: code, OutOfMemory: true, MemoryLimit: w.cgroup.Limits().Memory}
}

type childStatus struct {
	syscall.WaitStatus
	// peakKiB is the most memory that the child has used, or any process that it has waited for.
	peakKiB int64
}

// sendStatuses sends a status each time that a child stops, and a last one when it exits.
func sendStatuses(pid int, statuses chan<- childStatus) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		if _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, &usage); errors.Is(err, syscall.EINTR) {
			continue
		}
		statuses <- childStatus{WaitStatus: status, peakKiB: usage.Maxrss}
		if !status.Stopped() {
			return
		}
	}
}
