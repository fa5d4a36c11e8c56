//go:build full

package hetzner

import (
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/hetznersim"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestHetznerConforms(t *testing.T) {
	t.Parallel()
	cloud := hetznersim.Start(t)
	t.Cleanup(func() { want.Equal(t, cloud.Billed(), nil) })
	env := cloud.Env()
	providertest.Run(t, providertest.Subject{Open: Open, Guest: rig.Guest(t), Getenv: func(name string) string { return env[name] }})
}

func TestCloudInitAcceptsTheUserData(t *testing.T) {
	t.Parallel()
	w := rig.NewWorld(t)
	unpacked := rig.CloudInit(t)
	w.Setenv("PYTHONPATH", filepath.Join(unpacked, "usr/lib/python3/dist-packages"))
	check := func(data string) rig.Result {
		path := filepath.Join(t.TempDir(), "user-data")
		want.OK(t, os.WriteFile(path, []byte(data), 0o600))
		return w.Home.Try(filepath.Join(unpacked, "usr/bin/cloud-init"), "schema", "--config-file", path)
	}
	for _, name := range []string{"fix-login", "123", "no"} {
		if result := check(userData(provider.Spec{ID: "box", Name: name})); result.Code != 0 {
			t.Errorf("for a box named %s: %+v", name, result)
		}
	}
	check(userData(provider.Spec{ID: "box"})+"runcmd: 7\n").Fails(1, "runcmd")
}
