//go:build full

package e2e

import (
	"testing"

	"agentbox/e2e/rig/mockmodel"
	"agentbox/e2e/rig/want"
)

func TestInboxInATerminal(t *testing.T) {
	t.Parallel()
	w, model, app := withAgents(t, "local")
	origin := w.ServeGitByPath().Publish(app, "app")
	model.On("cannot be merged", "sh git merge refs/host/HEAD; echo both >README.md; git commit -qam Resolve", "say Resolved.")
	model.On("does not allow", "say I did without.")
	model.On("Are you there", "say Heard, quite so.")
	app.Write("wip.txt", "mine")
	app.Agentbox("codex", "-n", "tidy", "--priority", "urgent", "-i", "Tidy up\n@@sh printf 'neat\\e[2J\\n' >tidy.txt @@say It is tidy.")
	app.Agentbox("codex", "-n", "clash", "--priority", "high", "-i", "Reword\n@@sh echo theirs >README.md; git commit -qam Reword @@say Reworded.")
	app.Agentbox("claude", "-n", "asks", "--no-dangerously-skip-permissions", "-i", "@@sh touch /tmp/first @@sh touch /tmp/second", "--", "--permission-mode", "default")
	app.Agentbox("queue", "wait")
	app.Sh("echo ours >README.md; git commit -qam Ours")
	expect(t, app.Agentbox("dashboard"), "tidy", "It is tidy.", "needs-you", "May it use Bash? touch /tmp/first")

	user := openTerminal(t, w, app)
	user.run("agentbox inbox")
	// on waits until a row is selected and its keys are shown.
	on := func(row string, shows ...string) {
		t.Helper()
		user.Await("> " + row)
		for _, text := range append(shows, "a attach") {
			user.Await(text)
		}
	}
	on("tidy done", "3 for you", `+neat\x1b[2J`)
	w.Box("tidy").Sh("echo unseen >>tidy.txt")
	user.Press("m")
	on("tidy done", "changed since you looked", "+unseen")
	want.Equal(t, app.Sh("git ls-files tidy.txt"), "")
	user.Press("m")
	on("clash done", "+theirs")
	want.Equal(t, app.Sh("git ls-files tidy.txt wip.txt; git status --short"), "tidy.txt\n?? wip.txt")

	before := app.Sh(hostState)
	user.Press("m")
	user.Await("would conflict in README.md")
	want.Equal(t, app.Sh(hostState), before)
	user.Press("y")
	user.Await("Resolved.")
	on("asks needs-you")
	user.Press("k")
	on("clash done", "+both")
	user.Press("m")
	on("asks needs-you", "touch /tmp/first", "y approve")
	want.Equal(t, app.Sh("cat README.md"), "both")

	user.Press("y")
	on("asks needs-you", "Bash? touch /tmp/second", "y approve")
	expect(t, app.Agentbox("ls"), "Box asks needs your permission: May it use Bash? touch /tmp/second")
	user.Press("N")
	user.Await("Deny asks, because")
	user.Enter("one is enough")
	on("asks done", "I did without.")
	want.Equal(t, model.Received(mockmodel.User, "The user's reason: one is enough"), true)
	expect(t, app.Agentbox("audit", "asks"), "approved", "the user said no: one is enough")
	want.Equal(t, w.Box("asks").Sh("ls /tmp/first /tmp/second 2>/dev/null || true"), "/tmp/first")

	user.Press("1")
	on("asks done urgent")
	user.Press("a")
	user.Await("● I did without.")
	user.Press("C-a", "d")
	on("asks done")
	user.Press("r")
	user.Await("Reply to asks")
	user.Enter("Are you there?")
	on("asks done", "Heard, quite so.")
	if !model.Received(mockmodel.Assistant, "I did without.") {
		t.Error("the reply did not go into the same conversation")
	}
	user.Press("x")
	user.Await("Destroy asks?")
	user.Press("y")
	user.Await("Destroyed asks.")
	user.Await("Nothing needs you.")

	app.Agentbox("send", "tidy", "@@sh git push origin HEAD:main @@say Pushed.")
	on("tidy needs-you", "May it push main", "y approve")
	user.Press("y")
	on("tidy done", "Pushed.")
	origin.AwaitRef("main", app.Sh("git rev-parse agentbox/tidy"))
	user.Press("e")
	user.Await("Nothing needs you.")
	user.Press("q")
	user.awaitRestored(0)
	w.ExpectQuietRelay()
}
