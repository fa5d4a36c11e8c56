//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"agentbox/e2e/rig"
)

func TestAttachReconnects(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	box := app.Create("x")
	user := attachToShell(t, w, app)
	user.Enter(`kept=same; echo "$TMUX" >~/tmux; echo $kept-shell`)
	user.Await("same-shell")
	var relay struct {
		State string
		PID   int
	}

	app.TryAgentbox("relay", "status", "--json").JSON(&relay)
	const listClients = `TMUX=$(cat ~/tmux) tmux list-clients -F "#{client_pid}" | tail -1`
	client := box.Sh(listClients)
	w.Home.Sh(fmt.Sprint("kill -KILL ", relay.PID))
	rig.Eventually(t, func() error {
		if now := box.Sh(listClients); now == "" || now == client {
			return fmt.Errorf("no new client has attached: %q", now)
		}
		return nil
	})
	user.Await("same-shell")
	user.Enter("echo $kept-after-kill")
	user.Await("same-after-kill")

	app.Agentbox("pause", "x")
	user.Await("Box x is paused")
	user.Await("The link to box x was lost. Reconnecting.")
	expect(t, app.Agentbox("ls"), "paused")
	app.Agentbox("unpause", "x")
	user.Await("same-after-kill")

	app.Agentbox("relay", "stop")
	user.Await("The relay is not running")
	app.TryAgentbox("relay", "status", "--json").JSON(&relay)
	if relay.State != "stopped" {
		t.Errorf("the relay is %s", relay.State)
	}
	app.Agentbox("start", "x")
	user.Await("same-after-kill")

	app.Agentbox("pause", "x")
	user.awaitGone("same-after-kill")
	user.Press("C-c")
	user.awaitRestored(0)

	user.run("AGENTBOX_PREFIX=nonsense agentbox attach")
	user.awaitRestored(2)
	expect(t, app.Agentbox("ls"), "paused")

	user.run("agentbox attach")
	user.Await("same-after-kill")
	app.Agentbox("pause", "x")
	user.Await("Box x is paused")
	app.Agentbox("stop", "x")
	user.awaitRestored(1)
	user.Await("box x was stopped")

	// A destroy ends the session before it removes the box.
	user.run("agentbox attach")
	user.Await("vscode@")
	app.Agentbox("destroy", "-y", "x")
	user.awaitRestored(1)
	user.Await("box x was destroyed\n`agentbox restore x`")
	app.TryAgentbox("shell", "x").Fails(1, "it was destroyed", "agentbox restore x")
	app.TryAgentbox("shell").Fails(1, "agentbox restore x")
}
