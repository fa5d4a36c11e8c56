//go:build full

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
)

// bulk is the size of a file that does not compress, and so makes a teleport that can be interrupted.
const bulk = 4 << 20

func addBulk(app rig.Dir) { app.Sh(fmt.Sprintf("head -c %d /dev/urandom >bulk.bin", bulk)) }

// startCreate starts to create a box. Its output can be read once it has ended.
func startCreate(t *testing.T, w *rig.World, app rig.Dir, name string) (*exec.Cmd, *strings.Builder) {
	t.Helper()
	create := app.Command("agentbox", "create", "-y", "-n", name, "--provider", w.Provider)
	output := &strings.Builder{}
	create.Stdout = output
	create.Stderr = output
	if err := create.Start(); err != nil {
		t.Fatal(err)
	}
	return create, output
}

// stallAfter lets so many more bytes cross the wire, and blocks the rest. await returns once that has happened.
func stallAfter(t *testing.T, wire *sim.Wire, bytes int64) (await, resume func()) {
	total := wire.Carried() + bytes
	return func() {
		rig.Eventually(t, func() error {
			if carried := wire.Carried(); carried < total {
				return fmt.Errorf("the wire has carried %d of %d bytes", carried, total)
			}
			return nil
		})
	}, wire.StallAt(total)
}

func TestCloudLinkSurvivesCuts(t *testing.T) {
	t.Parallel()
	onClouds(t, func(t *testing.T, w *rig.World, cloud sim.Cloud) {
		app := w.Project("app")
		wire := cloud.Wire()
		app.Create("x")
		createBytes := wire.Carried()

		user := attachToShell(t, w, app)
		user.Enter("kept=same; echo $kept-shell")
		user.Await("same-shell")
		wire.Cut()
		// Not even keys that are typed into a broken connection are lost.
		user.Enter("git commit -q --allow-empty -m $kept-after-the-cut")
		awaitSh(t, app, "git log -1 --format=%s agentbox/x | grep -x same-after-the-cut")

		addBulk(app)
		awaitTeleport, resume := stallAfter(t, wire, createBytes+bulk/2)
		defer resume()
		create, output := startCreate(t, w, app, "y")
		awaitTeleport()
		wire.Cut()
		resume()
		if err := create.Wait(); err != nil {
			t.Fatalf("create: %v\n%s", err, output)
		}
		expect(t, w.Box("y").Sh("cksum bulk.bin"), app.Sh("cksum bulk.bin"))
	})
}
