//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

func TestOpenCodeRunsHeadlessWithoutTheKey(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	model := w.ServeModel()
	app := w.Project("app")
	w.Home.Write(".config/opencode/opencode.jsonc", `{"model": "openai/gpt-5.5", /* mine */ "provider": {"openai": {"options": {"apiKey": "`+model.Key+`"}}}}`)
	w.Home.Write(".config/opencode/AGENTS.md", "Answer in haiku.")
	w.Home.Write(".config/opencode/plugins/mark.js", `export const Mark = async () => ({"shell.env": async (_, out) => { out.env.MARK = "plugin" }})`)

	answer := app.Sub("src").Sh(`echo '@@sh git commit --allow-empty -m $MARK:$PWD @@say Committed.' |
		agentbox opencode -y -n job --provider docker -- run`)

	if subject := app.Sh("git log -1 --format=%s agentbox/job"); answer != "Committed." || subject != "plugin:/workspace/src" {
		t.Errorf("the answer is %q, and the commit %q", answer, subject)
	}
	last := model.Requests()[len(model.Requests())-1]
	for _, want := range []string{`"gpt-5.5"`, "Answer in haiku.", "You are in an agentbox"} {
		if !strings.Contains(string(last.Body), want) {
			t.Errorf("the last request lacks %s", want)
		}
	}
	if got := last.Header.Get("Authorization"); got != "Bearer "+model.Key {
		t.Errorf("the model was called with %q, not the user's key", got)
	}
	expectNowhere(t, w.Box("job"), model.Key)
}

func TestOpenCodeForksAndComesBack(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("my app.é")
	w.Home.Write(".config/opencode/opencode.json", `{"model": "anthropic/claude-sonnet-4-5",
		"provider": {"anthropic": {"options": {"baseURL": "`+model.URL+`/v1", "apiKey": "made-up"}}}}`)
	w.Setenv("ANTHROPIC_API_KEY", "")
	w.Setenv("ANTHROPIC_AUTH_TOKEN", model.Key)
	onHost := func(script string) string {
		argv := w.Offline(model, "bash", "-ec", script)
		return app.Run(argv[0], argv[1:]...)
	}
	// Under root, a box made inside the agent's sandbox belongs to another user and cannot be started
	// again. So the agent's agentbox is run outside it, with the agent's environment.
	app.Sh("mkfifo ../ask ../done")
	w.Home.Write("agentbox", "#!/bin/bash\n{ export -p; echo agentbox $*; } >../ask; cat ../done\n")
	app.Terminal("bash", "-c", `eval "$(cat ../ask)" >../done 2>&1`)
	model.On("The fork succeeded", "sh echo copy in $PWD", "sh touch early", `tool write {"filePath": "/workspace/written", "content": ""}`,
		`tool task {"description": "Delegate", "prompt": "Write for me", "subagent_type": "explore"}`, "say Carrying on inside")
	model.On("^Write for me", "sh touch delegated", "say Tried")
	app.Write("../prompt", `The word is quince.
		@@tool todowrite {"todos": [{"content": "Peel it", "status": "pending", "priority": "high"}]}
		@@tool task {"description": "Look", "prompt": "Look around", "subagent_type": "explore"}
		@@sh ../agentbox fork local -y -n copy
		@@say Forked`)

	onHost("opencode run --auto --agent plan <../prompt")
	if !model.Received(mockmodel.Result, "agentbox attach copy") {
		t.Fatalf("the fork failed: %v", model.Requests()[len(model.Requests())-1].Turns)
	}
	awaitOpenCodeTurns(t, model, "The word is quince.", "The fork succeeded", "copy in /workspace")
	expectRefusedInPlanMode(t, w, model, "copy", "It is in plan mode")
	term := app.Terminal("agentbox", "attach", "copy")
	term.Await("Carrying on inside")

	app.Agentbox("stop", "copy")
	app.Agentbox("start", "copy")
	term = app.Terminal("agentbox", "attach", "copy")
	term.Await("Carrying on inside")
	term.Paste("The second word is medlar.")
	term.Press("Enter")
	awaitOpenCodeTurns(t, model, "The word is quince.", "The second word is medlar.")
	awaitInbox(t, app, "needs-you", "It is in plan mode", "mock done")

	resume := app.Agentbox("fork", "--back", "copy")
	term.Press("Tab")
	term.Paste("Go on. @@sh touch late @@say Built.")
	term.Press("Enter")
	onHost("echo Which words? | " + strings.Replace(resume, "opencode", "opencode run", 1))
	awaitOpenCodeTurns(t, model, "The word is quince.", "The second word is medlar.", "You have left the box", "no changes to bring", "Which words?")
	awaitInbox(t, app, "done", "Built.")
	w.Box("copy").Sh("test -f late")

	got := onHost(`opencode db "select agent,
		(select count(*) from part where session_id = s.id and data like '%medlar%') as medlars,
		(select count(*) from session where parent_id = s.id) as children,
		(select content from todo where session_id = s.id) as todo
		from session s where parent_id is null order by medlars"`)
	if want := "agent\tmedlars\tchildren\ttodo\nplan\t0\t1\tPeel it\nplan\t1\t2\tPeel it"; got != want {
		t.Errorf("the original and the copy are\n%s\nwant\n%s", got, want)
	}
}

// awaitOpenCodeTurns waits for one request that holds all of the texts.
func awaitOpenCodeTurns(t *testing.T, model *rig.Model, texts ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		for _, request := range model.Requests() {
			turns := fmt.Sprint(request.Turns)
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(turns, text) }) {
				return nil
			}
		}
		return fmt.Errorf("no request held all of %q", texts)
	})
}
