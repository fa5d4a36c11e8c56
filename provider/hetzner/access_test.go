package hetzner

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAServersKeyIsRewrittenForTheUserAlone(t *testing.T) {
	d := newUser(t, nil).driver
	_, err := d.newAccess("box")
	want.OK(t, err)
	want.OK(t, os.Chmod(d.accessPath("box"), 0o644))
	kept, err := d.keptAccess("box")
	want.OK(t, err)

	want.OK(t, d.keepAccess("box", kept))
	info, err := os.Stat(d.accessPath("box"))
	want.OK(t, err)
	want.Equal(t, info.Mode().Perm(), 0o600)
}
