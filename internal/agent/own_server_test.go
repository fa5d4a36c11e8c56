package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestOpencodeLosesOnlyOurServer(t *testing.T) {
	const before = `{
  // My servers.
  "mcp": {
    "tracker": {"type": "local", "command": ["tracker"]},
    "agentbox": {"type": "local", "command": ["/opt/agentbox", "mcp"]},
  },
}
`
	for name, saved := range map[string]string{"plain": before, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(before, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", t.TempDir())
			file := opencodeFile("XDG_CONFIG_HOME", "", "opencode.jsonc")
			want.OK(t, os.MkdirAll(filepath.Dir(file), 0o700))
			want.OK(t, os.WriteFile(file, []byte(saved), 0o600))
			// This server has our name, but is the user's own.
			want.OK(t, os.WriteFile(strings.TrimSuffix(file, "c"), []byte(`{"mcp": {"agentbox": {"command": ["other"]}}}`), 0o600))

			found := opencodeRegistrations()
			want.Equal(t, len(found), 1)
			want.OK(t, found[0].Remove(t.Context()))

			after, err := os.ReadFile(file)
			want.OK(t, err)
			if !strings.Contains(string(after), "// My servers.") || !strings.Contains(string(after), `"tracker": {"type": "local", "command": ["tracker"]}`) {
				t.Errorf("the file is now\n%s", after)
			}
			want.Equal(t, len(opencodeRegistrations()), 0)
		})
	}
}
