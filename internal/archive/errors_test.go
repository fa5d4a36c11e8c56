package archive

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestErrorsNameTheUsersPath(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")
	want.Equal(t, Pack(io.Discard, missing, nil).Error(), missing+": no such file or folder")

	root, err := os.OpenRoot(dir)
	want.OK(t, err)
	defer root.Close()
	err = createAndRename(root, "file", func(temporary string) error { return root.Remove(temporary) })
	want.Equal(t, err.Error(), "write file: no such file or directory")
}
