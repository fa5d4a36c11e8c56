package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
)

// Checkpoints outlive releases, so the list's name and format must not change.
func TestTheFileListOfAStoredCheckpointIsRead(t *testing.T) {
	w := Workspace{Dir: t.TempDir(), StateDir: t.TempDir()}
	want.OK(t, os.WriteFile(filepath.Join(w.StateDir, "inherited"), []byte("100644 id 0\tsrc/a\x00160000 - 0\t.\x00"), 0o644))
	base, err := loadBaseFiles(w)
	want.OK(t, err)
	if base == nil {
		t.Fatal("the list was not found")
	}
	want.Equal(t, len(base.files), 2)
	want.Equal(t, base.files["src/a"].ID(), "id")
}
