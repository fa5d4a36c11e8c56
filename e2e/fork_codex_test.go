//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

func TestCodexHeadless(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		model := w.ServeModel()
		app := w.Project("app")
		token := rig.MadeUp("token")
		w.Home.Write(".codex/AGENTS.md", "Always rhyme.")
		w.Home.Write(".agents/skills/sonnet/SKILL.md", "---\nname: sonnet\ndescription: Writes fourteen lines\n---\n")
		w.Home.Write(".codex/hooks.json", `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
		w.Home.Write(".codex/config.toml", "\ufeffmodel_reasoning_effort = 'high'\r\n[mcp_servers.paid]\r\ncommand = 'paid'\r\nenv.API_TOKEN = '"+token+"'\r\n")

		result := app.Sub("src").TryAgentbox("codex", "-y", "-n", "work", "--provider", w.Provider, "--", "exec",
			"@@sh pwd >where; git add where; git commit -m 'Say where' @@say It is committed.")
		if result.OK() != "It is committed." || !strings.Contains(result.Stderr, "MCP server paid") {
			t.Errorf("want the answer, and the dropped server named, but %v", result)
		}
		if where := app.Sh("git show agentbox/work:src/where"); where != "/workspace/src" {
			t.Errorf("it worked in %s", where)
		}
		request := model.Requests()[0]
		if got := request.Header.Get("Authorization"); got != "Bearer "+model.Key {
			t.Errorf("the model was called with %q", got)
		}
		for _, want := range []string{"Always rhyme.", "You are in an agentbox", "sonnet/SKILL.md", `"effort":"high"`} {
			if !strings.Contains(string(request.Body), want) {
				t.Errorf("the model was not sent %s", want)
			}
		}
		w.Box("work").Sh("test -f src/hooked")
		expectNowhere(t, w.Box("work"), model.Key, token)
	})
}

func TestCodexOpensAtItsPromptAndResumesOnASubscription(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("app")
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + "." + rig.MadeUp("token")
	w.Home.Write(".codex/auth.json", `{"auth_mode":"chatgpt","tokens":{"access_token":"`+token+`","account_id":"mine"}}`)
	w.Setenv("OPENAI_API_KEY", "")
	w.Setenv("OPENAI_BASE_URL", "")
	w.Setenv("AGENTBOX_CHATGPT_BASE_URL", model.URL)

	term := app.Sub("src").Terminal(w.Binary(), "codex", "-y", "-n", "talk", "--provider", w.Provider)
	sayToCodex(term, "Remember the walrus @@say Noted")
	term.Await("• Noted")
	term.Await("Worked for")
	term.Press("BTab")
	term.Await("Plan mode (")

	model.On("You are still in plan mode", "sh echo copy in $PWD", "sh touch early",
		"sh apply_patch <<X\n*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch\nX", "say <proposed_plan>\nStep one\n</proposed_plan>")
	model.On("Implement the plan", "sh touch late", "say Built.")
	app.Agentbox("fork", "--box", "talk", "-n", "twin", "-y", "--provider", w.Provider)
	request := awaitCodexRequest(t, model, "Remember the walrus", "you are now in the box twin")
	if request.Header.Get("Authorization") != "Bearer "+token || request.Header.Get("Chatgpt-Account-Id") != "mine" {
		t.Errorf("the model was called with %v", request.Header)
	}
	expectRefusedInPlanMode(t, w, model, "twin", "May it carry out this plan?")
	approveInInbox(app, "twin")
	awaitInbox(t, app, "twin", "done", "Built.")
	w.Box("twin").Sh("test -f src/late")

	app.Agentbox("stop", "talk")
	app.Agentbox("start", "talk")
	sayToCodex(app.Terminal(w.Binary(), "attach", "talk"), "And the carpenter @@sh touch early @@say Planning.")
	awaitCodexRequest(t, model, "Remember the walrus", "And the carpenter")
	expectRefusedInPlanMode(t, w, model, "talk", "It is in plan mode")
	expectNowhere(t, w.Box("talk"), token)
}

func TestCodexForksItselfAndComesBack(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("my app.é")
	w.Setenv("CODEX_HOME", w.Home.Join("elsewhere"))
	w.Home.Write("elsewhere/config.toml", fmt.Sprintf(`model_provider = "mine"
check_for_update_on_startup = false
features.daemon_auto_start = false
model_providers.mine = {name = "mine", base_url = "%s/home/v1", env_key = "OPENAI_API_KEY"}
projects.%q.trust_level = "trusted"
`, model.URL, app.Path))
	w.Home.Write(".profile", "PATH="+w.Getenv("PATH")) // Codex runs commands in a login shell.
	model.On("The fork succeeded", "sh git commit --allow-empty -m \"Made in $PWD\"", "say Done in the box")
	app.Create("first") // It starts the relay, which must be able to reach the model.

	onHost := func(args ...string) {
		argv := w.Offline(model, append([]string{"codex", "exec", "--dangerously-bypass-approvals-and-sandbox"}, args...)...)
		app.Run(argv[0], argv[1:]...)
	}
	onHost("Remember the walrus @@say Noted")
	parent := w.Home.Sh(`cat elsewhere/sessions/*/*/*/* | grep -om1 '"id":"[^"]*' | head -1 | cut -c7-`)
	sandboxed := w.Offline(model, "codex", "exec", "--sandbox", "workspace-write", "@@sh agentbox fork local -n copy")
	app.Run(sandboxed[0], sandboxed[1:]...)
	awaitCodexRequest(t, model, "nothing was forked", "require_escalated", "agentbox fork --agent codex --session")
	onHost("fork", parent, "Move over @@sh agentbox fork local -n copy @@say Forked")
	if !model.Received(mockmodel.Result, "agentbox attach copy") {
		turns := awaitCodexRequest(t, model, "Move over", "exit_code").Turns
		t.Fatalf("the agent was not told how to attach: %v", turns[len(turns)-1])
	}
	if request := awaitCodexRequest(t, model, "Remember the walrus", "Move over", "The fork succeeded"); request.Path != "/home/v1/responses" {
		t.Errorf("the copy called %s, and not the provider that Codex uses on the host", request.Path)
	}
	app.Terminal(w.Binary(), "attach", "copy").Await("• Done in the box")

	w.Home.Sh("sha256sum elsewhere/sessions/*/*/*/* >before")
	resume := app.Agentbox("fork", "--back", "copy")
	if subject := app.Sh("git log -1 --format=%s agentbox/copy"); subject != "Made in /workspace" {
		t.Errorf("the box's branch ends in %q", subject)
	}
	term := app.Terminal(w.Offline(model, "bash", "-c", resume)...)
	term.Await("• Done in the box")
	if request := awaitCodexRequest(t, model, "Remember the walrus", "Done in the box", "You have left the box"); request.Path != "/home/v1/responses" {
		t.Errorf("on the host it called %s, and not the host's provider", request.Path)
	}
	w.Home.Sh("sha256sum -c before")
	if turn := w.Home.Sh(`grep '"type":"turn_context"' "$(ls -t elsewhere/sessions/*/*/*/* | head -1)"`); strings.Contains(turn, "danger-full-access") || !strings.Contains(turn, app.Path) {
		t.Errorf("on the host it should work in the project, in a sandbox: %s", turn)
	}
}

func sayToCodex(term *rig.Terminal, prompt string) {
	term.Await("Ask Codex to do anything")
	term.Await("/workspace/src")
	term.Paste(prompt)
	term.Press("Enter")
}

// awaitCodexRequest returns the first request to the model that has all the texts among its turns.
func awaitCodexRequest(t *testing.T, model *rig.Model, texts ...string) (found mockmodel.Request) {
	t.Helper()
	rig.Eventually(t, func() error {
		for _, found = range model.Requests() {
			received := fmt.Sprint(found.Turns)
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(received, text) }) {
				return nil
			}
		}
		return fmt.Errorf("no request had all of %q", texts)
	})
	return found
}
