//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestRepositoryCannotTurnAChosenEnvFileIntoALink(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.Home.Write("private-key", "private")
	w.Home.Write("shared.env", "shared")
	app.Sh(`echo '.env*' >>.gitignore; echo a >sample; git add -A; git commit -qm ignore
		echo plain >.env; ln -s ~/shared.env .env.own; ln -s sample .env.indirect; echo a >.env.replaced`)
	chooseEnvFiles(t, w, app, ".env", ".env.own", ".env.indirect", ".env.replaced")

	// A pull could make this change.
	app.Sh("ln -sf ~/private-key .env.replaced; ln -sf ~/private-key sample; git add -f .env.replaced sample; git commit -qm links")
	created := app.TryAgentbox("create", "-y", "-n", "x", "--provider", "local")
	created.OK()
	expect(t, created.Stderr, "Not carried: .env.replaced", "Not carried: .env.indirect")
	want.Equal(t, w.Box("x").Sh("cat .env* 2>/dev/null || true"), "plain\nshared")
}

// chooseEnvFiles stores the answer that the wizard would.
func chooseEnvFiles(t *testing.T, w *rig.World, app rig.Dir, names ...string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(app.Join("."))
	want.OK(t, err)
	answers, err := json.Marshal(map[string]any{"version": 1, "project": root, "envFiles": names})
	want.OK(t, err)
	digest := sha256.Sum256([]byte(root))
	w.Home.Write(fmt.Sprintf(".agentbox/answers/%x.json", digest[:8]), string(answers))
}

func TestCheckpointHasNoLoginAndNoPipedSecret(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Write("template", "{{AGENTBOX_AUTO_SECRET}}\n")
	old := app.Create("old")
	old.Sh(`mkdir ~/.aws; touch ~/.aws/credentials ~/tool; echo _authToken=made-up >~/.npmrc
		agentbox-ctl render template | tee ~/app.conf >secret.log`)
	app.Agentbox("checkpoint", "create", "--name", "deps", "--set-default")
	want.Equal(t, app.Create("new").Sh("ls -d ~/.aws ~/.npmrc ~/app.conf secret.log ~/tool 2>/dev/null || true"), "/home/vscode/tool")
}

// modelCall prints the status of a call to the gateway, which the scripted model counts 15 tokens for.
const modelCall = `curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:7787/anthropic/v1/messages \
	-d '{"model": "m", "stream": true, "messages": [{"role": "user", "content": "@@say hello"}]}'`

func TestRestoredBoxDoesNotSpendItsBudgetTwice(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	model := w.ServeModel()
	app := w.Project("app")
	box := app.Create("x", "--budget", "10")
	want.Equal(t, box.Sh(modelCall), "200")

	app.Agentbox("destroy", "-y", "x")
	app.Agentbox("restore", "x")
	box.Sh(modelCall)
	want.Equal(t, len(model.Requests()), 1)
	expect(t, app.Agentbox("inbox"), "15 tokens of its budget of 10")
	expect(t, app.Agentbox("status", "x"), "ANTHROPIC_API_KEY at ", "model calls are stopped", "agentbox budget x TOKENS")
	expect(t, app.Agentbox("status", "x", "--json"), `"source": "ANTHROPIC_API_KEY"`, `"reason": "budget"`)

	app.Agentbox("destroy", "-y", "x")
	app.Agentbox("restore", "x", "--budget", "10")
	want.Equal(t, box.Sh(modelCall), "200")
}
