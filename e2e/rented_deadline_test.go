//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/clouds"
	"agentbox/e2e/sim/vercelsim"
)

func TestRentedAgentOutlivesItsSessionsDeadline(t *testing.T) {
	t.Parallel()
	w, simulated := clouds.Start(t, "vercel")
	cloud := simulated.(*vercelsim.Cloud)
	model := w.ServeModel()
	app := w.Project("app")
	model.On(`time limit`, "sh git add thought; git commit -q -m 'Carry on'", "say Carried on.")
	app.Agentbox("vercel", "claude", "-y", "-d", "-n", "long", "--", "@@sh echo unsaved >thought; tail -f /dev/null @@say Never.")
	awaitSh(t, app, "agentbox shell long -- test -e thought")
	rig.Eventually(t, func() error {
		for _, deadline := range cloud.Deadlines() {
			if time.Until(deadline) > 50*time.Minute {
				return nil
			}
		}
		return fmt.Errorf("no session is extended: %v", cloud.Deadlines())
	})

	// A new relay checks the deadline at once.
	cloud.Faults().Inject("extend-timeout$", -1, sim.Reply(http.StatusBadRequest, `{"error": {"code": "sandbox_timeout_invalid"}}`))
	app.Agentbox("relay", "stop")
	cloud.ExpireIn(30 * time.Second)
	w.Box("long").Sh("true")
	awaitSh(t, app, "git grep unsaved $(git for-each-ref --format='%(refname)' refs/agentbox-saved/) -- thought")
	awaitSh(t, app, "git log -1 --format=%s agentbox/long | grep 'Carry on'")
	expect(t, app.Agentbox("status", "long"), "refs/agentbox-saved/")

	w.Box("long").Destroy()
	expectNoBill(t, cloud)
}
