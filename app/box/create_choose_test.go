package box

import (
	"strings"
	"testing"

	"agentbox/e2e/inprocess"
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

func TestNetworkThatCannotBeEnforcedIsRefused(t *testing.T) {
	endpoints, err := network.ParseEndpoints([]string{"example.com"})
	want.OK(t, err)
	restricted := network.Policy{Mode: network.Restricted}
	for message, test := range map[string]struct {
		options CreateOptions
		traits  provider.Traits
	}{
		"cannot cut a box off from the network": {options: CreateOptions{Network: restricted}},
		"could give itself a route": {
			options: CreateOptions{Network: restricted, Machine: provider.Spec{Engine: true}},
			traits:  provider.Traits{Isolates: true},
		},
		"--allow-endpoint does nothing": {options: CreateOptions{Network: network.Policy{Mode: network.Open, Endpoints: endpoints}}},
	} {
		_, err := chooseNetwork(test.options, &inprocess.Provider{Has: test.traits}, nil, t.Logf)
		want.Says(t, err, message)
	}
}

func TestChooseCheckpoint(t *testing.T) {
	find := func(name string) (store.Checkpoint, error) {
		if name != "deps" {
			return store.Checkpoint{}, errNoCheckpoint
		}
		return store.Checkpoint{ID: "id", Provider: "docker", Place: "unix://engine", Image: "node"}, nil
	}
	for name, test := range map[string]struct {
		options CreateOptions
		name    string
		misfit  string
	}{
		"fits":             {name: "deps", options: CreateOptions{Provider: "docker", Machine: provider.Spec{Image: "node"}}},
		"is absent":        {name: "absent", misfit: "no checkpoint"},
		"another provider": {name: "deps", options: CreateOptions{Provider: "local"}, misfit: "is on docker, not on local"},
		"another place":    {name: "deps", options: CreateOptions{Provider: "docker", place: "ssh://far"}, misfit: "not on docker:far"},
		"another image":    {name: "deps", options: CreateOptions{Machine: provider.Spec{Image: "go"}}, misfit: "not of the image go"},
		"has no engine":    {name: "deps", options: CreateOptions{Machine: provider.Spec{Engine: true}}, misfit: "without --docker"},
	} {
		t.Run(name, func(t *testing.T) {
			// A default that does not fit is skipped with a notice.
			var notices strings.Builder
			test.options.Project.Settings.DefaultCheckpoint = test.name
			checkpoint, err := chooseCheckpoint(test.options, find, (&Host{Progress: &notices}).Notice)
			want.OK(t, err)
			want.Equal(t, checkpoint.ID != "", test.misfit == "")
			want.Equal(t, strings.Contains(notices.String(), test.misfit), true)

			// One that the user names is refused.
			test.options.Checkpoint = test.name
			_, err = chooseCheckpoint(test.options, find, t.Errorf)
			if test.misfit == "" {
				want.OK(t, err)
			} else {
				want.Says(t, err, test.misfit)
			}

			test.options.Checkpoint = NoCheckpoint
			checkpoint, err = chooseCheckpoint(test.options, find, t.Errorf)
			want.OK(t, err)
			want.Equal(t, checkpoint.ID, "")
		})
	}
}

func TestChooseMachine(t *testing.T) {
	suggested := provider.Spec{Image: "node", MemoryMiB: 512, Size: "suggested"}
	checkpoint := store.Checkpoint{ID: "id", Size: "checkpoint", Location: "north"}
	for name, test := range map[string]struct {
		provider     string
		rented       bool
		chosen, spec provider.Spec
		checkpoint   store.Checkpoint
		refusal      string
	}{
		"suggestions fill the gaps":     {chosen: provider.Spec{Image: "go"}, spec: provider.Spec{Image: "go", MemoryMiB: 512}},
		"a sandbox ignores them":        {provider: "sandbox"},
		"a rented machine takes a size": {rented: true, spec: provider.Spec{Size: "suggested"}},
		"a checkpoint has no image":     {checkpoint: checkpoint, spec: provider.Spec{Snapshot: "id", MemoryMiB: 512}},
		"a checkpoint's size": {
			rented: true, checkpoint: checkpoint,
			spec: provider.Spec{Snapshot: "id", Size: "checkpoint", Location: "north"},
		},
		"the user's size": {
			rented: true, checkpoint: checkpoint, chosen: provider.Spec{Size: "mine"},
			spec: provider.Spec{Snapshot: "id", Size: "mine", Location: "north"},
		},
		"a size where nothing is rented": {chosen: provider.Spec{Location: "north"}, refusal: "rents no machines"},
		"a disk outside a cluster":       {chosen: provider.Spec{DiskMiB: 1}, refusal: "--disk is not supported"},
	} {
		t.Run(name, func(t *testing.T) {
			options := CreateOptions{Provider: test.provider, Machine: test.chosen, Suggested: suggested}
			spec, err := chooseMachine(options, &inprocess.Provider{Has: provider.Traits{Rented: test.rented}}, test.checkpoint, t.Logf)
			if test.refusal != "" {
				want.Says(t, err, test.refusal)
				return
			}
			want.OK(t, err)
			want.Equal(t, spec, test.spec)
		})
	}
}
