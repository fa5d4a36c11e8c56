package carry

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/schema"
)

func TestAPlaceholdersValueIsInsertedLiterally(t *testing.T) {
	project := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	want.OK(t, os.WriteFile(filepath.Join(project, ".env"), []byte("here {{AGENTBOX_X}}"), 0o600))
	for own, expected := range map[bool]string{false: "/a$&b {{AGENTBOX_X}}", true: "/a$&b /a$&b"} {
		entry := InProject(".env")
		entry.ReplaceEnvs = own
		entry.Replace = []schema.Rule{{From: "^here", To: "{{AGENTBOX_X}}", Regex: true}}
		plan, err := New(project, []schema.Carry{entry}, 100)
		want.OK(t, err)
		var stream bytes.Buffer
		_, err = plan.Write(&stream, map[string]string{"AGENTBOX_X": "/a$&b"}, nil)
		want.OK(t, err)
		archive := tar.NewReader(&stream)
		_, err = archive.Next()
		want.OK(t, err)
		content, err := io.ReadAll(archive)
		want.OK(t, err)
		want.Equal(t, string(content), expected)
	}
}
