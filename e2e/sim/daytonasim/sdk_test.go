//go:build full

package daytonasim

import (
	"fmt"
	"path/filepath"
	"testing"

	"agentbox/internal/rig"
)

func TestDaytonaSDKCompletesALifecycle(t *testing.T) {
	rig.Need(t, "ssh")
	cloud, w := Start(t), rig.NewWorld(t)
	for name, value := range cloud.Env() {
		w.Setenv(name, value)
	}
	w.Setenv("NODE_PATH", rig.SDKs(t))
	script := filepath.Join(rig.Root(t), "e2e", "sim", "daytonasim", "testdata", "lifecycle.cjs")
	if said := w.Home.Run("node", script); said != "done" {
		t.Errorf("the script said %q", said)
	}
	rig.Eventually(t, func() error {
		if left := cloud.Billed(); len(left) > 0 {
			return fmt.Errorf("the account still has %v", left)
		}
		return nil
	})
}
