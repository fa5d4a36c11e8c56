//go:build full

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"agentbox/e2e/sim"
	"agentbox/e2e/sim/clouds"
)

func TestRentedBoxSurvivesOtherTokensAndIsFoundWithoutItsRecord(t *testing.T) {
	t.Parallel()
	w, cloud := clouds.Start(t, "hetzner")
	app := w.Project("app")
	token := w.Getenv("HCLOUD_TOKEN")
	app.Write("agentbox.yaml", "defaults: {box: {size: cx23}}\n")
	app.TryAgentbox("hetzner", "create", "-y").Fails(1, "asks for the size cx23", "--size")
	app.TryAgentbox("local", "create", "-y", "--size", "cx23").Fails(1, "rents no machines")
	box := app.Create("x", "--size", "cx23", "--location", "nbg1")
	expect(t, app.Agentbox("ls"), "hetzner cx23 nbg1")
	app.TryAgentbox("pause").Fails(1, "cannot pause")

	// The relay holds a token that has been revoked, until a login replaces it.
	w.Setenv("HCLOUD_TOKEN", strings.Repeat("x", len(token)))
	box.Sh("true")
	app.TryAgentbox("destroy", "-y").Fails(1, "HCLOUD_TOKEN")
	w.Setenv("HCLOUD_TOKEN", "")
	app.Sh("echo " + token + " | agentbox hetzner login")
	expect(t, app.Sh("agentbox stop 2>&1"), "still bills")
	box.Sh("true")

	app.Agentbox("relay", "stop")
	cloud.Faults().Inject(".", -1, sim.Reply(http.StatusUnauthorized, `{"error":{"code":"unauthorized","message":"unable to authenticate"}}`))
	expect(t, app.Sh("agentbox destroy -y --forget 2>&1"), "may still bill")
	expect(t, app.Sh("agentbox ls -g 2>&1"), "hetzner could not be asked")
	cloud.Faults().Clear()
	expect(t, app.Sh("agentbox ls -g 2>&1"), "may be billing", "on hetzner, with no record")
	app.Agentbox("prune", "-y")
	expectNoBill(t, cloud)
}
