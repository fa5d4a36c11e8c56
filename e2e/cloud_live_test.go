//go:build live

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/provider/daytona"
	"agentbox/provider/hetzner"
	"agentbox/provider/vercel"
)

// TestLiveStory rents real machines. Of the user's environment it takes only each vendor's own variables.
func TestLiveStory(t *testing.T) {
	for provider, variables := range map[string][]string{"hetzner": hetzner.Variables, "daytona": daytona.Variables, "vercel": vercel.Variables} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorld(t)
			w.Provider = provider
			w.Timeout = 20 * time.Minute
			for _, name := range variables {
				w.Setenv(name, os.Getenv(name))
			}
			if len(accountTokens(w)) == 0 {
				t.Skipf("no token is set among %v", variables)
			}
			// The result of "make build" has the guests for both architectures beside it.
			w.Install(filepath.Join(rig.Root(t), "bin", "agentbox"))
			tellStory(t, w)
		})
	}
}
