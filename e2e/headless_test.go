//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestHeadlessAgentEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.Home.Write(".agentbox/config.yaml", "agents: {sh: {command: [bash], headless: [bash, -ec]}}\n")
	app := w.Project("app")
	app.Create("x")
	const agent = `agentbox agent start sh x --prompt 'echo $$ >/tmp/pid; while :; do echo working; sleep 0.05; done'`
	for script, code := range map[string]string{
		agent + ` | head -1 >/dev/null; echo ${PIPESTATUS[0]}`:                                                                    "141",
		agent + ` >../out & until test -s ../out; do sleep 0.05; done; kill $!; sleep 0.002; kill $! || true; wait $! || echo $?`: "143",
	} {
		want.Equal(t, app.Sh(script), code)
		awaitSh(t, app, `agentbox shell x -- sh -c '! kill -0 $(cat /tmp/pid)'`)
	}
}
