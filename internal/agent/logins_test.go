package agent

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	claudeLoginFile   = ".claude/.credentials.json"
	codexLoginFile    = ".codex/auth.json"
	openCodeLoginFile = ".local/share/opencode/auth.json"

	liveClaudeLogin = `{"claudeAiOauth": {"accessToken": "access", "refreshToken": "refresh", "expiresAt": 99999999999999}}`
	openCodeKeys    = `{"anthropic": {"type": "api", "key": "opencode"}, "openai": {"type": "oauth", "access": "access"}}`
)

// homeWith makes a HOME that holds the files, and returns an environment of that and the variables.
func homeWith(t *testing.T, files, env map[string]string) func(string) string {
	t.Helper()
	program := keychainProgram
	keychainProgram = ""
	t.Cleanup(func() { keychainProgram = program })
	home := t.TempDir()
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return func(name string) string {
		if name == "HOME" || name == "PWD" {
			return home
		}
		return env[name]
	}
}

func chatGPTTokens(expires int64) string {
	claims := fmt.Appendf(nil, `{"exp": %d, "https://api.openai.com/auth": {"chatgpt_account_id": "account"}}`, expires)
	return `"tokens": {"access_token": "e30.` + base64.RawURLEncoding.EncodeToString(claims) + `.x"}`
}

func TestWhichCredentialIsUsed(t *testing.T) {
	type m = map[string]string
	const kept = ".agentbox/credentials/claude-token"
	for _, test := range []struct {
		api        API
		files, env m
		want       string
	}{
		{anthropic, m{kept: "kept\n"}, m{"ANTHROPIC_API_KEY": "key"}, "ANTHROPIC_API_KEY key"},
		{anthropic, m{kept: "kept\n", claudeLoginFile: liveClaudeLogin}, nil, "CLAUDE_CODE_OAUTH_TOKEN kept"},
		{anthropic, m{claudeLoginFile: liveClaudeLogin, openCodeLoginFile: openCodeKeys}, nil, "CLAUDE_CODE_OAUTH_TOKEN access"},
		{anthropic, m{"other/.credentials.json": liveClaudeLogin}, m{"CLAUDE_CONFIG_DIR": "other"}, "CLAUDE_CODE_OAUTH_TOKEN access"},
		{anthropic, m{claudeLoginFile: `{"mcpOAuth": {}}`, openCodeLoginFile: openCodeKeys}, nil, "ANTHROPIC_API_KEY opencode"},
		{anthropic, m{claudeLoginFile: strings.Replace(liveClaudeLogin, "99999999999999", "1", 1), openCodeLoginFile: openCodeKeys}, nil, "has expired"},
		{anthropic, m{claudeLoginFile: liveClaudeLogin[:30]}, nil, "is not the JSON"},
		{anthropic, m{claudeLoginFile: strings.Repeat(" ", maxLoginFile+1)}, nil, "larger than 1 MiB"},
		{openAI, m{codexLoginFile: `{"OPENAI_API_KEY": "key"}`}, nil, "OPENAI_API_KEY key https://api.openai.com/v1"},
		{openAI, m{codexLoginFile: `{"auth_mode": "chatgpt", "OPENAI_API_KEY": "key", ` + chatGPTTokens(99999999999) + `}`}, m{"OPENAI_BASE_URL": "http://proxy.test"}, chatGPTURL + " account"},
		{openAI, m{codexLoginFile: `{"OPENAI_API_KEY": null, ` + chatGPTTokens(1) + `}`}, nil, "has expired\nOn the host, run `codex`"},
		{openAI, m{openCodeLoginFile: openCodeKeys}, nil, "no model credential"},
	} {
		u, err := test.api.Upstream(homeWith(t, test.files, test.env), nil)
		if got := fmt.Sprintln(u.Kind, u.Secret, u.URL, u.account, err); !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestGatewayAndLaunchPassOverTheSameKinds(t *testing.T) {
	picky := Agent{Name: "picky", Title: "Picky", APIs: APIs, Accepts: func(kind Kind) bool { return kind != claudeLogin }}
	all := All
	All = []Agent{picky}
	defer func() { All = all }()

	_, err := picky.Access(homeWith(t, map[string]string{claudeLoginFile: liveClaudeLogin}, nil), false)
	if want := "Picky cannot start: there is no model credential on the host that it can use\nSet ANTHROPIC_API_KEY or OPENAI_API_KEY to an API key"; fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
	getenv := homeWith(t, map[string]string{claudeLoginFile: liveClaudeLogin, openCodeLoginFile: openCodeKeys}, nil)
	access, err := picky.Access(getenv, false)
	if err != nil || access[anthropic.Name].Kind != anthropicKey {
		t.Fatalf("got %v, %v", access, err)
	}
	if u, err := anthropic.Upstream(getenv, Accepted(http.Header{"X-Api-Key": {access[anthropic.Name].Key}})); u.Secret != "opencode" {
		t.Errorf("got %v, %v", u, err)
	}
}

func TestClaudesLoginInTheKeychain(t *testing.T) {
	getenv := homeWith(t, map[string]string{"security": `#!/bin/sh
		[ "$*" = "find-generic-password -w -s Claude Code-credentials-87169a1d -a u" ] || exit 44
		echo '` + liveClaudeLogin + `'`}, map[string]string{"CLAUDE_CONFIG_DIR": "/Users/u/.claude-work", "USER": "u"})
	keychainProgram = filepath.Join(getenv("HOME"), "security")
	if c, err := claudeCodeLogin(getenv); c.Secret != "access" {
		t.Errorf("got %v, %v", c, err)
	}
}
