//go:build full

package e2e

import (
	"fmt"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim/clouds"
)

// awaitState asks ls, which does not count as a use of the box.
func awaitState(t *testing.T, w *rig.World, name, want string) {
	t.Helper()
	rig.Eventually(t, func() error {
		boxes := w.Boxes()
		for _, box := range boxes {
			if box.Name == name && box.State == want {
				return nil
			}
		}
		return fmt.Errorf("%s is not %s among %v", name, want, boxes)
	})
}

func TestRentedBoxIsSuspendedOnlyWhenItsAgentIsIdle(t *testing.T) {
	t.Parallel()
	w, cloud := clouds.Start(t, "daytona")
	w.ServeModel()
	app := w.Project("app")
	app.Agentbox("daytona", "claude", "-y", "-d", "-n", "busy", "--",
		"@@sh touch ~/began; until test -e ~/go; do sleep 0.2; done; git commit -q --allow-empty -m finished @@say All done.")
	app.Create("idle")
	awaitSh(t, app, "agentbox shell busy -- test -e /home/vscode/began")

	// A new relay reads the setting at once. The idle box is used last, so the busy one has been left alone for longer.
	app.Agentbox("config", "set", "autopause.idleMinutes", "0.05")
	app.Agentbox("relay", "stop")
	w.Box("idle").Sh("git commit -q --allow-empty -m last")
	awaitState(t, w, "idle", "stopped")
	expect(t, app.Agentbox("status", "idle"), "it was idle")
	expect(t, app.Sh("git log -1 --format=%s agentbox/idle"), "last")
	expect(t, w.Box("busy").Status().State, "running")

	w.Box("busy").Sh("touch ~/go")
	awaitState(t, w, "busy", "stopped")
	expect(t, app.Sh("git log -1 --format=%s agentbox/busy"), "finished")

	app.Agentbox("config", "set", "autopause.enabled", "false")
	w.Box("busy").Sh("test -e ~/go")
	expect(t, app.Agentbox("status", "busy"), "claude, running")

	app.Agentbox("destroy", "-y", "--discard", "busy", "idle")
	expectNoBill(t, cloud)
}
