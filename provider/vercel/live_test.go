//go:build live

package vercel

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/provider/providertest"
)

// TestLiveVercel rents real sandboxes.
func TestLiveVercel(t *testing.T) {
	if os.Getenv("VERCEL_TOKEN") == "" {
		t.Skip("VERCEL_TOKEN is not set")
	}
	guest := filepath.Join(rig.Root(t), "bin", "agentbox-linux-amd64")
	providertest.Run(t, providertest.Subject{Open: Open, Guest: guest, Timeout: 30 * time.Minute})
}
