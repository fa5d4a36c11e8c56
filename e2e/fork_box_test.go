//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

func TestForkOfABoxTriesTwoWays(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	app.Sh("echo mine >>README.md")
	app.Agentbox("claude", "-y", "-n", "one", "--budget", "1m", "--provider", "local", "--", "-p",
		"@@sh echo 1 >first.txt; git add first.txt; git commit -qm first; git push; echo wip >wip.txt; echo built >out.log @@say The plan is settled.")
	one := w.Box("one")
	shared := one.Sh("git rev-parse HEAD")
	model.On("you are now in the box two", "sh git commit -qam second; git push", "say Went the other way.")

	app.Agentbox("fork", "docker", "--box", "one", "-n", "two")
	two := w.Box("two")
	rig.Eventually(t, func() error {
		if two.TrySh("git rev-parse --verify origin/agentbox/two").Code != 0 {
			return errors.New("the copy has not pushed")
		}
		return nil
	})
	if requests := model.Requests(); !slices.ContainsFunc(requests, func(r mockmodel.Request) bool {
		return strings.Contains(string(r.Body), "The plan is settled.") && strings.Contains(string(r.Body), "first.txt") && strings.Contains(string(r.Body), "in the box two")
	}) {
		t.Error("the copy does not have the earlier turn")
	}

	tip := two.Sh("test -f wip.txt; test -f out.log; git rev-parse HEAD")
	app.AwaitRef("agentbox/two", tip)
	app.AwaitRef("agentbox/two~", shared)
	origin.AwaitRef("agentbox/one", shared)
	app.AwaitRef("agentbox/one", shared)
	expect(t, app.Agentbox("diff", "two", "--stat"), "first.txt", "wip.txt", "2 files changed")
	expect(t, w.Home.Sh("cat .agentbox/state/"+two.Status().ID+".json"), `"budget": 1000000`)
}

func TestForkFromAnAgentOpensATmuxWindow(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("app")
	app.Agentbox("claude", "-y", "-n", "one", "--provider", "local", "--", "-p", "@@say Ready.")
	w.Home.Write("plan.md", "Step one: "+rig.MadeUp("plan"))
	model.On("Follow the plan in", "sh cat ~/agentbox-plan.md", "say Read it.")

	term := app.Terminal("tmux", "-S", w.Root.Join("inner"), "-f", "/dev/null", "new-session", "bash --norc")
	term.Enter("agentbox fork --box one -n two --plan ~/plan.md </dev/null | cat; read")
	term.Await("Read it.")
	w.Root.Run("tmux", "-S", w.Root.Join("inner"), "kill-server")
	if !model.Received(mockmodel.Result, w.Home.Sh("cat plan.md")) {
		t.Error("the copy did not get the plan")
	}
}
