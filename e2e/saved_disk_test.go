//go:build full

package e2e

import (
	"os"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestDiscardWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		rig.Lacking(t, "mounting a small disk needs root")
	}
	// A local box's own files are in the store.
	for _, c := range []struct{ full, provider string }{{"app", "docker"}, {".agentbox", "docker"}, {".agentbox", "local"}} {
		full := c.full
		t.Run(full+" "+c.provider, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, c.provider)
			disk := w.Home.Mkdir(full)
			disk.Sh(`mount -t tmpfs -o size=200m,mode=700 tmpfs "$PWD"`)
			t.Cleanup(func() { w.Home.Sh("agentbox relay stop; umount --lazy " + full) })
			app := w.Project("app")
			box := app.Create("x")
			box.Sh(commitFunction + "git checkout -q --detach; commit rewritten")
			app.Agentbox("status", "x")
			box.Sh("git checkout -q agentbox/x")
			app.Agentbox("status", "x")

			disk.TrySh("cat /dev/zero >filler")
			app.TryAgentbox("destroy", "-y", "x").Fails(1, "still there")
			disk.TrySh("cat /dev/zero >>filler")
			app.Agentbox("destroy", "-y", "--discard", "x")
			want.Equal(t, len(w.Boxes()), 0)
			disk.Sh("rm filler")
			app.Agentbox("prune", "-y")
			app.Sh(collectGarbage)
			expect(t, app.Sh(reachable), "rewritten")
			want.Equal(t, len(savedBoxes(app)), 1)
		})
	}
}
