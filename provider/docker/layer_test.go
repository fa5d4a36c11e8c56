//go:build full

package docker

import (
	"testing"

	"agentbox/provider"
)

// Each of these makes the provider read the whole container, which takes a while.
func TestSnapshotWithoutTheBoxsTar(t *testing.T) {
	for name, test := range map[string]struct{ script, want string }{
		"no tar":    {"sudo rm /bin/tar", "twin\nmade-up"},
		"not UTF-8": {`touch $'kept\xff' $'left\xff'`, "kept\\377\ntwin\nmade-up"},
	} {
		t.Run(name, func(t *testing.T) {
			in, _ := install(t)
			m := in.New(provider.Spec{})
			m.Sh("echo made-up >secret; ln secret twin; " + test.script)
			in.New(provider.Spec{Snapshot: m.Snapshot("/workspace/secret", "/workspace/left\xff")}).Prints("ls -b; cat twin", test.want)
		})
	}
}
