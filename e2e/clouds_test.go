//go:build full

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/clouds"
)

// onClouds runs a test once for each simulated cloud, in parallel. For one cloud, use clouds.Start.
func onClouds(t *testing.T, test func(t *testing.T, w *rig.World, cloud sim.Cloud)) {
	t.Helper()
	for _, provider := range clouds.Names() {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			w, cloud := clouds.Start(t, provider)
			test(t, w, cloud)
		})
	}
}

func expectNoBill(t *testing.T, cloud sim.Cloud) {
	t.Helper()
	if left := cloud.Billed(); len(left) > 0 {
		t.Errorf("the account still has %v", left)
	}
}
