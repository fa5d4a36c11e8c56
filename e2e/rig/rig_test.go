package rig_test

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/mockmodel"
)

func TestWorldInheritsNoVariables(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "made-up-outer-key")
	w := rig.NewWorld(t)
	if env := w.Home.Sh("env"); strings.Contains(env, "made-up-outer-key") || !strings.Contains(env, "HOME="+w.Home.Path) {
		t.Errorf("the world's environment is not its own:\n%s", env)
	}
}

func TestGitServersLetOnlyTheUserIn(t *testing.T) {
	for name, test := range map[string]struct {
		serve           func(*rig.World) *rig.GitServer
		forget, refusal string
	}{
		"http": {(*rig.World).ServeGitOverHTTP, "sed -i.old s/made-up/wrong/ ~/.gitconfig", "Authentication failed"},
		"ssh":  {(*rig.World).ServeGitOverSSH, "rm ~/../ssh/user_key", "Permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorld(t)
			app := w.Project("app")
			app.Sh("head -c 3000000 /dev/urandom >large; git add large; git commit -qm 'Force a chunked push'")
			origin := test.serve(w).Publish(app, "app")
			origin.AwaitRef("main", app.Sh("git rev-parse HEAD"))

			app.Sh(test.forget)
			app.TrySh("git fetch").Fails(128, test.refusal)
		})
	}
}

func TestTerminalTypesAndResizes(t *testing.T) {
	t.Parallel()
	term := rig.NewWorld(t).Home.Terminal("bash", "--norc")
	term.Enter("echo $((6 * 7));")
	term.Await("42")
	term.Resize(61, 17)
	term.Paste(`until [ "$(stty size)" = "17 61" ]; do sleep 0.1; done; stty size | tr ' ' x`)
	term.Press("Enter")
	term.Await("17x61")
}

func TestOfflineHasOnlyLoopback(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	argv := w.Offline(w.ServeModel(), "cat", "/proc/self/net/route")
	if routes := w.Home.Run(argv[0], argv[1:]...); strings.Contains(routes, "\n") {
		t.Errorf("there are routes:\n%s", routes)
	}
}

func TestRealAgentsFollowTheScript(t *testing.T) {
	const prompt = "@@sh echo $((6 * 7)) | tee answer @@say all written"
	for agent, script := range map[string]string{
		"claude": `claude --dangerously-skip-permissions -p`,
		"codex": `codex exec --dangerously-bypass-approvals-and-sandbox -c model_provider=mock \
			-c "model_providers.mock={name='mock', base_url='$OPENAI_BASE_URL', env_key='OPENAI_API_KEY'}"`,
		"opencode": `ANTHROPIC_BASE_URL=$ANTHROPIC_BASE_URL/v1 opencode run --auto --model anthropic/claude-sonnet-4-5`,
	} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorld(t)
			w.InstallAgents()
			model := w.ServeModel()
			app := w.Project("app")
			argv := w.Offline(model, "bash", "-c", `printf %s "$0" | { `+script+"; }", prompt)

			if said := app.Run(argv[0], argv[1:]...); !strings.Contains(said, "all written") {
				t.Errorf("the agent said %q", said)
			}
			if written := app.Sh("cat answer"); written != "42" || !model.Received(mockmodel.Result, "42") {
				t.Errorf("the command wrote %q, or the model did not hear its output", written)
			}
		})
	}
}
