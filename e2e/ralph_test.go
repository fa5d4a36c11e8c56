//go:build full

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
	"agentbox/e2e/rig/want"
)

const (
	threeTasks = `{"name": "demo", "ours": true, "tasks": [
  {"id": "c", "title": "Gamma", "status": "pending", "priority": 1, "depends_on": ["b"]},
  {"id": "b", "title": "Beta", "status": "pending", "priority": 3},
  {"id": "a", "title": "Alpha", "status": "pending", "priority": 2}
]}`
	otherToolsFile = `version: "1.0"
project: {name: demo}
agent: {name: claude-cli}
docker: {image: full, network: none}
ralph:
  quality_checks:
    - {name: sound, command: "! grep -s . broken"}
`
	signal = "<promise>COMPLETE</promise>"
)

func TestLoopRecoversFromAFailingCheckAndAKill(t *testing.T) {
	t.Parallel()
	w, model, app := withAgents(t, "docker")
	app.Write("prd.json", threeTasks)
	app.Write("agentbox.yaml", otherToolsFile)
	app.Sh("git add -A; git commit -qm Plan")
	model.On(`(?s)it is in pieces.*Beta`, "sh rm broken; touch b", "say Mended. "+signal)
	model.On(`Alpha`, "sh touch a", "say Made a. "+signal)
	model.On(`Beta`, "sh echo it is in pieces >broken; : >agentbox.yaml; sed -i s/pending/completed/ prd.json", "say Trust me. "+signal)
	model.On(`Gamma`, "sh [ -e ~/in ] || { touch ~/in; sleep 600; }; touch c", "say Made c. "+signal)

	first := app.Command("agentbox", "ralph", "-n", "loop", "--prd", "prd.json", "--max-iterations", "9")
	want.OK(t, first.Start())
	awaitSh(t, app, "agentbox status --tasks | grep -q 'in_progress.*Beta'")
	awaitSh(t, app, "agentbox shell loop -- test -e /home/vscode/in")
	app.TryAgentbox("ralph").Fails(1, "under way")
	want.OK(t, first.Process.Signal(syscall.SIGKILL))
	want.Says(t, first.Wait(), "killed")
	expect(t, app.Agentbox("inbox"), "failed", "interrupted")
	expect(t, app.Agentbox("status", "--tasks"), "2 of 3 tasks done")

	expect(t, app.Agentbox("ralph"), "3 of 3 tasks done, after 5 iterations", "Branch: agentbox/loop")
	want.Equal(t, app.Sh("git log --reverse --format=%s main..agentbox/loop"), "Alpha\nBeta\nGamma")
	want.Equal(t, app.Sh("git show agentbox/loop~:prd.json | grep -c '\"completed\"'; git show agentbox/loop:prd.json | grep -c ours"), "2\n1")
	expect(t, app.Sh("git show agentbox/loop:progress.txt"), "Made a.", `The check "sound" failed`, "Mended.", "Made c.")
	if model.Received(mockmodel.Assistant, "Made a.") {
		t.Error("an iteration carried on an earlier conversation")
	}
	want.Equal(t, app.Sh("git status --short"), "")
	expect(t, app.Agentbox("status", "loop", "--json"), `"network": "none"`)
	want.Equal(t, w.Box("loop").Sh("git status --short"), "")
}

func TestLoopOnAGoalStopsAtItsLimits(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	// One agent runs the last line of its prompt, and the other only agrees.
	w.Home.Write(".agentbox/config.yaml", `box: {provider: local}
agents:
  last: {command: [bash], headless: [bash, -c, 'eval "$(printf %s "$0" | tail -n1)"']}
  "yes": {command: [bash], headless: [bash, -c, 'echo "`+signal+`"']}`)
	app := w.Project("app")
	goal := func(script string, flags ...string) string {
		result := app.TryAgentbox(append([]string{"ralph", "-a", "last", "--goal", script}, flags...)...)
		result.Fails(1)
		return result.Stdout
	}
	expect(t, goal("true"), "changed nothing for 3 iterations")
	expect(t, goal("echo x >>x", "--max-iterations", "4", "-n", "busy"), "limit of 4 iterations")
	want.Equal(t, app.Sh("git rev-list --count main..agentbox/busy"), "4")
	expect(t, goal("sleep 600", "--max-time", "2s"), "limit of 2s")
	expect(t, goal("false"), "failed 3 times in a row")

	name := app.Agentbox("ralph", "-d", "-a", "last", "--goal", "echo x >>x; [ $(wc -l <x) = 1 ] || echo '"+signal+"'")
	app.Agentbox("agent", "wait-for", "done", name)
	expect(t, app.Agentbox("queue", "show", name), "after 2 iterations")

	app.Agentbox("init", "--ralph")
	app.Agentbox("validate")
	expect(t, app.Agentbox("ralph", "-a", "yes"), "2 of 2 tasks done")
}

func TestRunReportsAndCountsTokens(t *testing.T) {
	t.Parallel()
	w, _, app := withAgents(t, "docker")
	for _, name := range []string{"claude", "codex", "opencode"} {
		got := app.Agentbox("run", "--agent", name, "-n", name, "--allow-network", "--prompt", "A private word @@sh echo x >made.txt @@say All made.")
		expect(t, got, "All made.\n", "Branch: agentbox/"+name, "made.txt | 1 +")
		expect(t, app.Agentbox("status", name), "restricted")
	}
	app.TryAgentbox("run", "--rm", "--network", "none", "--prompt", "@@fail 400").Fails(1, "mock 400")
	app.Agentbox("destroy", "-y", "codex")
	// The scripted model counts 10 and 5 for each call.
	expect(t, app.Agentbox("usage", "codex", "--csv"), "model,calls,input,output,", ",2,20,10,0,0,30")
	expect(t, strings.Join(strings.Fields(app.Agentbox("usage", "claude")), " "), "(all) 2 20 10 0 0 30")
	// Only the destroyed box's saved conversation has the prompt.
	const holdingPrompt = "grep -rl 'private word' .agentbox | cut -d/ -f2,4"
	want.Equal(t, w.Home.Sh(holdingPrompt), "saved/files.tar")
	app.Agentbox("prune", "--saved", "--older-than", "0", "-y")
	want.Equal(t, w.Home.Sh(holdingPrompt+" || true"), "")

	app.Agentbox("codex", "-n", "thrifty", "--budget", "30", "-i", "@@sh true @@sh : @@sh echo @@sh pwd @@say Spent.")
	app.Agentbox("agent", "wait-for", "needs-you", "thrifty")
	expect(t, app.Agentbox("inbox"), "tokens of its budget of 30")
	app.TryAgentbox("send", "thrifty", "more").Fails(1, "agentbox budget")
	app.Agentbox("budget", "thrifty", "none")
	app.Agentbox("agent", "wait-for", "done", "thrifty")
}

func TestRunNamesWhereItsWorkIs(t *testing.T) {
	t.Parallel()
	_, app := withScriptAgent(t)
	const commit = "echo result >result; git add result; git commit -qm Result"
	for name, c := range map[string]struct{ prompt, flag, branch string }{
		"own":       {"git switch -qc own; " + commit, "--rm", "agentbox/own"},
		"left":      {"git switch -qc own HEAD~; " + commit, "--yes", "refs/agentbox/left/HEAD"},
		"removed":   {"git switch -qc own HEAD~; " + commit, "--rm", "/HEAD"},
		"unstaged":  {"echo result >result", "--rm", "/work"},
		"continued": {"git commit -q --allow-empty -m First; echo result >result", "--rm", "/work"},
	} {
		var report struct{ Branch string }
		app.TryAgentbox("run", "--agent", "sh", "-n", name, "--json", c.flag, "--prompt", c.prompt).JSON(&report)
		want.Equal(t, strings.HasSuffix(report.Branch, c.branch), true)
		want.Equal(t, app.Run("git", "show", report.Branch+":result"), "result")
	}
	want.Equal(t, app.Agentbox("run", "--agent", "sh", "--rm", "--prompt", "true"), "No changes.")
}
