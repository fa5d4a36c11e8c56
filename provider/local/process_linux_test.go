package local

import (
	"math"
	"os"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAProcessIsIdentifiedByItsStartTime(t *testing.T) {
	self, err := readStatus(os.Getpid())
	want.OK(t, err)
	want.Equal(t, self.parent, os.Getppid())
	want.Equal(t, self.ended(), false)

	// Machines of earlier releases are stored with the boot id and the 22nd field of stat.
	boot, err := bootID()
	want.OK(t, err)
	stat, err := os.ReadFile("/proc/self/stat")
	want.OK(t, err)
	want.Equal(t, self.Started, strings.TrimSpace(string(boot))+"/"+strings.Fields(string(stat))[21])

	for _, gone := range []process{{PID: self.PID, Started: "an earlier boot/1"}, {PID: math.MaxInt32}} {
		now, err := gone.status()
		want.OK(t, err)
		want.Equal(t, now.ended(), true)
	}
}
