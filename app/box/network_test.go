package box

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/provider/docker"
)

func TestWhichDockerBoxGetsAFirewall(t *testing.T) {
	p, err := docker.Open(provider.Config{Place: "unix://" + t.TempDir() + "/none"})
	want.OK(t, err)
	withEngine := &store.Box{Engine: true, Network: network.Policy{Mode: network.LAN}}
	for name, test := range map[string]struct {
		setting          string
		engine           bool
		unattended       bool
		like             *store.Box
		mode             network.Mode
		firewall, notice bool
	}{
		"by default":                      {setting: "open", mode: network.Open, firewall: true},
		"with the setting lan":            {setting: "lan", mode: network.LAN},
		"unattended, with that setting":   {setting: "lan", unattended: true, mode: network.Restricted},
		"with --docker":                   {setting: "open", engine: true, mode: network.LAN, notice: true},
		"like that box, with no engine":   {like: withEngine, mode: network.Open, firewall: true},
		"like a box of an older agentbox": {like: &store.Box{}, firewall: true},
	} {
		t.Run(name, func(t *testing.T) {
			var notices strings.Builder
			o := CreateOptions{Machine: provider.Spec{Engine: test.engine}, Unattended: test.unattended}
			o.Project.Settings.Network = test.setting
			policy, err := chooseNetwork(o, p, test.like, (&Host{Progress: &notices}).Notice)
			want.OK(t, err)
			want.Equal(t, policy.Mode, test.mode)
			want.Equal(t, withNetwork(o.Machine, store.Box{Network: policy}, p).PublicOnly, test.firewall)
			want.Equal(t, strings.Contains(notices.String(), "--docker implies --network lan"), test.notice)
		})
	}
}
