//go:build full

package clouds

import (
	"fmt"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestVendorsSDKCompletesALifecycle(t *testing.T) {
	rig.Need(t, "ssh")
	for _, vendor := range []string{"daytona", "vercel"} {
		t.Run(vendor, func(t *testing.T) {
			w, cloud := Start(t, vendor)
			w.Setenv("NODE_PATH", rig.SDKs(t))
			want.Equal(t, w.Home.Run("node", filepath.Join(rig.Root(t), "e2e", "sim", vendor+"sim", "testdata", "lifecycle.cjs")), "done")
			rig.Eventually(t, func() error {
				if left := cloud.Billed(); len(left) > 0 {
					return fmt.Errorf("the account still has %v", left)
				}
				return nil
			})
		})
	}
}
