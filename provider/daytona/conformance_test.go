//go:build full

package daytona

import (
	"net/http"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/daytonasim"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestDaytonaConforms(t *testing.T) {
	t.Parallel()
	cloud := daytonasim.Start(t)
	t.Cleanup(func() { want.Equal(t, cloud.Billed(), nil) })
	env := cloud.Env()
	providertest.Run(t, providertest.Subject{Open: Open, Guest: rig.Guest(t), Getenv: func(name string) string { return env[name] }})
}

// A sandbox from an image has root for its user, so this is also the way without sudo.
func TestDaytonaRunsAScriptOnceAndExactly(t *testing.T) {
	t.Parallel()
	u := newUser(t, daytonasim.Start(t))
	want.OK(t, u.Create(t.Context(), provider.Spec{ID: "box", Image: "debian:12"}))

	u.cloud.Faults().Inject("/process/execute$", 1, sim.LoseReply)
	u.cloud.Faults().Inject("/process/execute$", 1, sim.Reply(http.StatusGatewayTimeout, "<html>"))
	output, err := u.Run(t.Context(), "box", `echo "it's $(id -u) \\ é" >>/root/runs; cat - /root/runs; echo complaint >&2; exit 7`)
	want.Equal(t, output, "it's 0 \\ é\ncomplaint\n")
	want.Says(t, err, "exit code 7", "complaint")

	longest := "echo done #" + strings.Repeat("'", 64<<10-11)
	output, err = u.Run(t.Context(), "box", longest)
	want.OK(t, err)
	want.Equal(t, output, "done\n")
}
