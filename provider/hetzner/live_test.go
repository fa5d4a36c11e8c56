//go:build live

package hetzner

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/provider/providertest"
)

// TestLiveHetzner rents real servers.
func TestLiveHetzner(t *testing.T) {
	if os.Getenv("HCLOUD_TOKEN") == "" {
		t.Skip("HCLOUD_TOKEN is not set")
	}
	guest := filepath.Join(rig.Root(t), "bin", "agentbox-linux-amd64")
	providertest.Run(t, providertest.Subject{Open: Open, Guest: guest, Timeout: 30 * time.Minute})
}
