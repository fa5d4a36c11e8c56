//go:build live

package daytona

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/provider/providertest"
)

// TestLiveDaytona rents real sandboxes.
func TestLiveDaytona(t *testing.T) {
	if os.Getenv(keyVariable) == "" && os.Getenv(jwtVariable) == "" {
		t.Skipf("neither %s nor %s is set", keyVariable, jwtVariable)
	}
	guest := filepath.Join(rig.Root(t), "bin", "agentbox-linux-amd64")
	providertest.Run(t, providertest.Subject{Open: Open, Guest: guest, Timeout: 30 * time.Minute})
}
