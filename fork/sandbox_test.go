package fork

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestADenialSaysHowToLeaveTheSandbox(t *testing.T) {
	for _, name := range []string{"CLAUDECODE", "CODEX_THREAD_ID", "OPENCODE"} {
		t.Setenv(name, "")
	}
	denied := &fs.PathError{Op: "dial", Path: "docker.sock", Err: syscall.EPERM}
	want.Equal(t, ExplainDenial(denied).Error(), denied.Error())
	want.Says(t, sandboxError("write"), "If this shell is in a sandbox")

	t.Setenv("CODEX_THREAD_ID", "7")
	for _, cause := range []error{denied, syscall.EROFS, syscall.EACCES} {
		want.Says(t, ExplainDenial(cause), "require_escalated", "agentbox fork --agent codex --session 7")
	}
	want.Equal(t, ExplainDenial(errors.New("other")).Error(), "other")
	t.Setenv("CLAUDECODE", "1")
	want.Says(t, sandboxError("write"), "dangerouslyDisableSandbox")
}

func TestCheckingAccessLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	want.OK(t, CheckAccess(filepath.Join(dir, "relay.sock"), filepath.Join(dir, "not/made/yet")))
	left, err := os.ReadDir(dir)
	want.OK(t, err)
	want.Equal(t, len(left), 0)
}
