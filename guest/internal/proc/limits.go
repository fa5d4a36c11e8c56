package proc

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

const (
	// oomPenalty makes the kernel count half of the available memory against a process.
	oomPenalty  = 500
	maxOOMScore = 1000
)

// RaiseOOMScore makes the kernel kill a child of this process, and whatever that starts, before the guest or tmux
// when memory runs out. Lowering their scores instead would need a capability that a box lacks.
func RaiseOOMScore(pid int) {
	content, _ := os.ReadFile("/proc/self/oom_score_adj") // Without it, the score is taken as 0.
	own, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	raised := strconv.Itoa(min(own+oomPenalty, maxOOMScore))
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte(raised), 0) // The process may have exited.
}

// ReserveThreads starts threads that the Go runtime keeps for later. Threads count towards a box's limit of processes,
// and a Go program crashes if it needs one and cannot have it.
func ReserveThreads(count int) {
	var locked, released sync.WaitGroup
	locked.Add(count)
	for range count {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
