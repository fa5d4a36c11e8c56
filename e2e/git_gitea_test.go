//go:build full

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

func TestLFSBothWaysWithGitea(t *testing.T) {
	for transport, provider := range map[string]string{"http": "docker", "ssh": "local"} {
		t.Run(transport+" on "+provider, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, provider)
			gitea := w.ServeGitea()
			app := w.Project("app")
			url := map[string]string{"http": gitea.HTTP, "ssh": gitea.SSH}[transport] + "/app.git"
			app.Sh("git remote add origin " + url + "; git push -q origin HEAD")
			box := expectLFSBothWays(t, w, app, url)
			// Each token of git-lfs-authenticate is a JWT, and starts like this.
			expectNowhere(t, box, append(gitea.Secrets, "Bearer eyJhbGciOiJIUzI1NiIs")...)
		})
	}
}
