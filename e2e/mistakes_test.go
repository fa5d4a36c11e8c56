//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestMistakesLeadToTheBox(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("app")
	password := rig.MadeUp("password")
	app.Sh("git remote add origin https://me:" + password + "@example.invalid/app.git; mkdir -p notes; echo a >notes/today")

	// The user has chosen Docker, which does not run here, and writes -p as for Claude Code itself.
	app.Agentbox("config", "set", "box.provider", "docker")
	app.TryAgentbox("create", "-y", "--memory", "1g").Fails(1, "needs an engine")
	refused := app.TryAgentbox("claude", "-y", "-n", "first", "-p", "@@say Heron.")
	refused.Fails(2, "-- -p")
	noDocker := app.TrySh(suggestedCommand(refused))
	noDocker.Fails(1, "no Docker engine answers", "agentbox local claude")

	answered := app.TrySh("AGENTBOX_VERBOSE=1 " + suggestedCommand(noDocker))
	want.Equal(t, answered.OK(), "Heron.")
	for _, step := range []string{"] git status", "] provider local: create", "] relay: ", "] link: restore"} {
		if !strings.Contains(answered.Stderr, step) {
			t.Errorf("the steps lack %q:\n%s", step, answered.Stderr)
		}
	}
	for _, private := range []string{password, model.Key, "Heron"} {
		if strings.Contains(answered.Stderr, private) {
			t.Errorf("the steps show %q", private)
		}
	}
	want.Equal(t, app.Sh(`grep -c 's\] ' ~/.agentbox/relay.log || true`), "0")

	app.TryAgentbox("claude", "-c").Fails(1, "`agentbox attach first`")
	id := w.Box("first").Sh("basename ~/.claude/projects/-workspace/*.jsonl .jsonl")
	app.TryAgentbox("claude", "--resume", id).Fails(1, "is in box first", "`agentbox attach first`")
	want.Equal(t, app.Sh("agentbox __complete cp first:notes/ | head -1"), "first:notes/today")

	// With a conversation on the host that is older than the box's, the user is asked.
	app.Sh(`dir=~/.claude/projects/$(pwd | tr -c 'a-zA-Z0-9\n' -); mkdir -p "$dir"
		agentbox shell first -- sh -c 'cat ~/.claude/projects/-workspace/*.jsonl' | sed "s|/workspace|$PWD|g" >"$dir/` + id + `.jsonl"
		touch -d yesterday "$dir"/*.jsonl`)
	terminal := app.Terminal("bash", "-c", "agentbox claude -c; read")
	terminal.Await("Box first has a newer conversation")
	terminal.Enter("n")
	terminal.Await("no box was made")

	// An id that the host has in another project is taken from there, though a box has it too.
	app.Sh("mv ~/.claude/projects/* ~/.claude/projects/-elsewhere")
	app.Agentbox("local", "claude", "-y", "-d", "-n", "second", "--resume", id)
	app.Agentbox("destroy", "-y", "--discard", "second")
	app.Sh("rm -r ~/.claude/projects")

	app.Agentbox("stop", "first")
	app.TryAgentbox("claude", "-c").Fails(1, "`agentbox attach first`")
	want.Equal(t, app.Sh("agentbox __complete cp first:notes/"), ":4")
	want.Equal(t, w.Box("first").Status().State, "stopped")

	app.Agentbox("destroy", "-y", "first")
	expect(t, app.Sh("agentbox ls 2>&1"), "`agentbox ls --saved`")
	app.TryAgentbox("claude", "-c").Fails(1, "`agentbox restore first`")
	want.Equal(t, app.Sh("agentbox __completeNoDesc restore '' | head -1"), "first")
}

// suggestedCommand is the last line of an error.
func suggestedCommand(failed rig.Result) string {
	lines := strings.Split(strings.TrimSpace(failed.Stderr), "\n")
	return strings.TrimSpace(lines[len(lines)-1])
}
