package providers

import (
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

func TestProviderAsTheUserWritesIt(t *testing.T) {
	for written, test := range map[string]struct {
		name, place string
		exists      bool
	}{
		"local":            {name: "local", exists: true},
		"docker:me@far":    {name: "docker", place: "ssh://me@far", exists: true},
		"docker:ssh://far": {name: "docker", place: "ssh://far", exists: true},
		"docker:":          {name: "docker:"},
		"hetzner:far":      {name: "hetzner:far"},
	} {
		name, place := Split(written)
		want.Equal(t, name, test.name)
		want.Equal(t, place, test.place)
		want.Equal(t, Exists(written), test.exists)
	}
	want.Equal(t, Join("docker", "ssh://me@far"), "docker:me@far")
	want.Equal(t, Join("docker", "unix:///run/docker.sock"), "docker")
}

func TestClusterIsNotContactedUntilItHasBeenUsed(t *testing.T) {
	pool := Pool{Store: store.At(t.TempDir())}
	want.Equal(t, slices.Contains(pool.Enabled(), "kubernetes"), false)
	_, err := pool.Store.Dir("providers", "kubernetes")
	want.OK(t, err)
	want.Equal(t, pool.Enabled(), Names())
}

func TestClusterSettingsFillInTheMachine(t *testing.T) {
	spec := provider.Spec{DiskMiB: 1}
	settings := schema.Settings{KubeImage: "image", KubeDiskMiB: 2, KubeNodeSelector: []string{"pool = agents"}}
	want.OK(t, Configure("kubernetes", &spec, settings))
	want.Equal(t, spec, provider.Spec{Image: "image", DiskMiB: 1, Placement: provider.Placement{NodeSelector: map[string]string{"pool": "agents"}}})
	want.Says(t, Configure("kubernetes", &spec, schema.Settings{KubeNodeSelector: []string{"pool"}}), "LABEL=VALUE")
}
