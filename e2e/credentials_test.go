//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig"
)

// subscriber is a machine with the agents and a model, but no key in its environment.
func subscriber(t *testing.T) (*rig.World, *rig.Model, rig.Dir) {
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	w.Setenv("ANTHROPIC_API_KEY", "")
	w.Setenv("OPENAI_API_KEY", "")
	return w, model, w.Project("app")
}

func expectLastCall(t *testing.T, model *rig.Model, header, want string) {
	t.Helper()
	requests := model.Requests()
	if got := requests[len(requests)-1].Header.Get(header); !strings.Contains(got, want) {
		t.Errorf("the model got %s: %s, want %s", header, got, want)
	}
}

// expectAgentSays checks that an agent fails and prints a phrase.
func expectAgentSays(t *testing.T, result rig.Result, phrase string) {
	t.Helper()
	if result.Code != 1 || !strings.Contains(result.Stdout+result.Stderr, phrase) {
		t.Errorf("want a failure with %q, but %v", phrase, result)
	}
}

func TestClaudeSubscription(t *testing.T) {
	t.Parallel()
	w, model, app := subscriber(t)
	first := rig.MadeUp("first")
	renewed := rig.MadeUp("renewed")
	refresh := rig.MadeUp("refresh")
	kept := rig.MadeUp("kept")
	logIn := func(token string, life time.Duration) {
		w.Home.Write(".claude/.credentials.json", fmt.Sprintf(`{"claudeAiOauth": {"accessToken": %q, "refreshToken": %q, "expiresAt": %d}}`,
			token, refresh, time.Now().Add(life).UnixMilli()))
	}
	logIn(first, -time.Hour)
	app.TryAgentbox("claude", "-y", "-d").Fails(1, "has expired", "agentbox claude login")
	logIn(first, time.Hour)
	app.TryAgentbox("claude", "-y", "-d", "--model-credentials", "box").Fails(1, "short-lived", "agentbox claude login")

	expect(t, app.Agentbox("claude", "-y", "-n", "work", "--provider", w.Provider, "--", "-p", "@@say hello"), "hello")
	expectLastCall(t, model, "Authorization", "Bearer "+first)
	expectLastCall(t, model, "Anthropic-Beta", "oauth-2025-04-20")

	box := w.Box("work")
	logIn(first, -time.Hour)
	expectAgentSays(t, box.TrySh("claude -p hello </dev/null"), "run `claude` to renew it")
	logIn(renewed, time.Hour)
	expectAgentSays(t, box.TrySh("claude -p '@@fail 401' </dev/null"), "refused Claude Code's login")
	expectLastCall(t, model, "Authorization", "Bearer "+renewed)

	app.Sh("echo " + kept + " | agentbox claude login")
	box.Sh("claude -p hello </dev/null")
	expectLastCall(t, model, "Authorization", "Bearer "+renewed)
	app.Agentbox("claude", "start", "--", "-p", "hello")
	expectLastCall(t, model, "Authorization", "Bearer "+kept)

	app.Agentbox("claude", "start", "-d")
	expectNowhere(t, box, first, renewed, refresh, kept)
	for _, request := range model.Requests() {
		if strings.Contains(fmt.Sprint(request.Header)+string(request.Body), refresh) {
			t.Errorf("the refresh token was sent to %s", request.Path)
		}
	}
}

func TestChatGPTSubscription(t *testing.T) {
	t.Parallel()
	w, model, app := subscriber(t)
	w.Setenv("AGENTBOX_CHATGPT_BASE_URL", model.URL+"/backend-api/codex")
	signature := rig.MadeUp("signature")
	refresh := rig.MadeUp("refresh")
	account := rig.MadeUp("account")
	logIn := func(life time.Duration) (token string) {
		token = "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(life).Unix())) + "." + signature
		w.Home.Write(".codex/auth.json", fmt.Sprintf(`{"tokens": {"access_token": %q, "refresh_token": %q, "account_id": %q}}`, token, refresh, account))
		return token
	}
	token := logIn(time.Hour)
	app.TryAgentbox("codex", "-y", "-d", "--model-credentials", "box").Fails(1, "short-lived", "OPENAI_API_KEY")
	expect(t, app.Agentbox("codex", "-y", "-n", "work", "--provider", w.Provider, "--", "exec", "@@say hello"), "hello")
	expectLastCall(t, model, "Authorization", "Bearer "+token)
	expectLastCall(t, model, "Chatgpt-Account-Id", account)
	for _, request := range model.Requests() {
		if !strings.HasPrefix(request.Path, "/backend-api/codex/") {
			t.Errorf("the login was sent to %s", request.Path)
		}
	}

	box := w.Box("work")
	logIn(-time.Hour)
	expectAgentSays(t, box.TrySh("codex exec hello </dev/null"), "run `codex` to renew it")
	expectNowhere(t, box, signature, refresh, account)
}

func TestClaudeLogin(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	token := rig.MadeUp("token")
	w.Home.Write("bin/claude", "#!/bin/sh\necho \"ran $1\"\n")
	w.AddPath(w.Home.Join("bin"))
	w.Home.TryAgentbox("claude", "login").Fails(1, "no token")
	w.Home.TrySh("echo two words | agentbox claude login").Fails(1, "not a token")
	w.Home.TrySh("agentbox claude login </dev/zero").Fails(1, "limited to")

	term := w.Home.Terminal("sh", "-c", w.Binary()+" claude login; cat")
	term.Await("make a token?")
	term.Enter("y")
	term.Await("ran setup-token")
	term.Await("it is not shown")
	term.Enter(token)
	term.Await("The token is kept")
	if screen := term.Screen(); strings.Contains(screen, token) {
		t.Errorf("the token was shown:\n%s", screen)
	}
	expect(t, w.Home.Sh(`cd "${AGENTBOX_HOME:-.agentbox}"; cat "$(find credentials -type f -perm 600)"`), token)
	expect(t, w.Home.Agentbox("claude", "login", "--status"), "uses the token from")
	w.Home.Agentbox("claude", "login", "--remove")
	w.Home.TryAgentbox("claude", "login", "--status").Fails(1, "no model credential")
}

// modelInTheBox is a server that refuses every call and quotes its key. It runs in the box, which cannot reach the host's loopback.
const modelInTheBox = `require("http").createServer((request, response) => {
	response.statusCode = 400
	response.end(JSON.stringify({error: {message: "called with " + request.headers["x-api-key"]}}))
}).listen(8099, "127.0.0.1", () => console.log("listening"))`

func TestKeyInTheBoxIsInNoCheckpoint(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		app := w.Project("app")
		key := rig.MadeUp("key")
		app.Write("model.cjs", modelInTheBox)
		old := app.Create("old")
		old.Sh("setsid node model.cjs </dev/null >/tmp/model 2>&1 & until grep -q listening /tmp/model; do sleep 0.05; done")

		w.Setenv("ANTHROPIC_API_KEY", key)
		w.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:8099")
		expectAgentSays(t, app.TryAgentbox("claude", "start", "--model-credentials", "box", "--", "-p", "hello"), "called with "+key)
		app.Agentbox("checkpoint", "create", "--name", "deps", "--set-default")

		// Without a key, no placeholder is written over what the checkpoint holds.
		w.Setenv("ANTHROPIC_API_KEY", "")
		expectNowhere(t, app.Create("new"), key, key[len(key)-20:])
	})
}
