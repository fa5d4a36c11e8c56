package agent

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agentbox/internal/model"
)

const (
	claudeLoginFile   = ".claude/.credentials.json"
	codexLoginFile    = ".codex/auth.json"
	openCodeLoginFile = ".local/share/opencode/auth.json"

	liveClaudeLogin = `{"claudeAiOauth": {"accessToken": "access", "refreshToken": "refresh", "expiresAt": 99999999999999}}`
)

// homeWith makes a HOME that holds the files, and returns an environment of that and the variables.
func homeWith(t *testing.T, files, env map[string]string) func(string) string {
	t.Helper()
	home := t.TempDir()
	system := filepath.Join(home, "system")
	for setting, value := range map[*string]string{&model.KeychainProgram: "", &claudeManagedFolder: system, &codexSystemFolder: system, &opencodeManagedFolder: system} {
		before := *setting
		*setting = value
		t.Cleanup(func() { *setting = before })
	}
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
