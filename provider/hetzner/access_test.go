package hetzner

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAServersKeyIsRewrittenForTheUserAlone(t *testing.T) {
	d := newUser(t, nil).driver
	_, err := d.access.create("box")
	want.OK(t, err)
	want.OK(t, os.Chmod(d.access.path("box"), 0o644))
	kept, err := d.access.read("box")
	want.OK(t, err)

	want.OK(t, d.access.write("box", kept))
	info, err := os.Stat(d.access.path("box"))
	want.OK(t, err)
	want.Equal(t, info.Mode().Perm(), 0o600)
}
