package guest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestMergingKeepsTheOtherSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings")
	want.OK(t, os.WriteFile(path, []byte(`{"a": {"id": 9007199254740993, "x": 1}}`), 0o600))
	merged, err := mergeJSON(path, []byte(`{"a": {"x": 2}, "b": 3}`))
	want.OK(t, err)
	want.Equal(t, strings.Join(strings.Fields(string(merged)), ""), `{"a":{"id":9007199254740993,"x":2},"b":3}`)

	want.OK(t, os.WriteFile(path, []byte("\ufeff[a]\nid = 1\nx = 1\n"), 0o600))
	merged, err = mergeTOML(path, []byte("[a]\nx = 2\n"))
	want.OK(t, err)
	want.Equal(t, string(merged), "[a]\nid = 1\nx = 2\n")
}
