//go:build full

package foldfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestMain(m *testing.M) {
	ServeIfAsked()
	os.Exit(m.Run())
}

func TestAFolderCanReplaceOneThatWasRemovedUnderAnotherSpelling(t *testing.T) {
	disk := Mount(t, rig.NewWorld(t).Home, "disk").Path
	lower := filepath.Join(disk, "src")
	upper := filepath.Join(disk, "Src")
	for range 100 {
		want.OK(t, os.Mkdir(lower, 0o777))
		// The kernel forgets the old folder only when it is closed, which is after the new one is made.
		old, err := os.Open(upper)
		want.OK(t, err)
		want.OK(t, os.Remove(lower))
		want.OK(t, os.Mkdir(upper, 0o777))
		made, err := os.Open(upper)
		want.OK(t, err)
		want.OK(t, errors.Join(old.Close(), made.Chmod(0o700), made.Close()))
		want.OK(t, os.Remove(upper))
	}
}
