package proc

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"agentbox/e2e/rig/want"
)

// The runtime tests for pidfd support once in a process, so this test runs itself in a new one.
func TestProbePidfdRunsTheRuntimesClone(t *testing.T) {
	const inChild = "AGENTBOX_TEST_CHILD"
	if os.Getenv(inChild) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = []string{inChild + "=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	reapedAChild := func() bool {
		var usage unix.Rusage
		want.OK(t, unix.Getrusage(unix.RUSAGE_CHILDREN, &usage))
		return usage.Maxrss > 0
	}
	want.Equal(t, reapedAChild(), false)
	want.OK(t, ProbePidfd())
	cloned := reapedAChild()

	self, err := os.FindProcess(os.Getpid())
	want.OK(t, err)
	if err := self.WithHandle(func(uintptr) {}); err != nil {
		t.Skip("this kernel has no pidfd")
	}
	want.Equal(t, cloned, true)
}
