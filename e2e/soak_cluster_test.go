//go:build soak

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestSoakTwentyTasksOnACluster(t *testing.T) {
	w, _, app := withAgents(t, "local")
	w.Timeout *= 3
	w.JoinCluster()
	setSlots(app, 0)
	app.Agentbox("queue", "limit", "kubernetes", "5")
	app.Agentbox("codex", "-n", "held", "--priority", "urgent", "-i", "Hello")
	app.Write("todo", strings.Repeat("- @@sh git commit --allow-empty -m done @@say Finished.\n", 20))
	names := strings.Fields(app.Agentbox("queue", "add", "--provider", "kubernetes", "--agent", "codex", "--file", "todo"))
	ended := reports(app, append([]string{"queue", "wait"}, names...)...)
	want.Equal(t, len(ended), 20)
	for _, r := range ended {
		want.Equal(t, r.State+" "+app.Sh("git rev-list --count main..agentbox/"+r.Name), "done 1")
	}
	want.Equal(t, app.Agentbox("agent", "state", "held"), "queued")
	app.Sh("printf '%s\\n' " + strings.Join(names, " ") + " | xargs -P 10 -n 1 agentbox destroy -y")
}
