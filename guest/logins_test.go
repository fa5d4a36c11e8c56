package guest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestCheckpointsLeaveOutLoginsAndKeepSettings(t *testing.T) {
	for _, c := range []struct {
		name, content string
		isLogin       bool
	}{
		{".npmrc", "//registry.example/:_authToken=made-up\r\n", true},
		{".npmrc", "prefix=/home/vscode/.local\n//registry.example/:_authToken=${NPM_TOKEN}\n", false},
		{".yarnrc.yml", "npmAuthToken: 'made-up'\n", true},
		{".yarnrc.yml", "npmAuthToken: \"${NPM_TOKEN}\"\n", false},
		{".cargo/credentials.toml", "", true},
		{".cargo/config.toml", "", false},
		{".docker/config.json", "", true},
	} {
		home := t.TempDir()
		path := filepath.Join(home, c.name)
		want.OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
		want.OK(t, os.WriteFile(path, []byte(c.content), 0o600))
		if slices.Contains(loginPaths(home), path) != c.isLogin {
			t.Errorf("%s with %q: want left out = %v", c.name, c.content, c.isLogin)
		}
	}
}
