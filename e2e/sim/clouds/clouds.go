// Package clouds gives tests and benchmarks a user with an account at any of the simulated clouds.
package clouds

import (
	"maps"
	"slices"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/e2e/sim/daytonasim"
	"agentbox/e2e/sim/hetznersim"
	"agentbox/e2e/sim/vercelsim"
)

var simulators = map[string]func(rig.T) sim.Cloud{
	"daytona": func(t rig.T) sim.Cloud { return daytonasim.Start(t) },
	"hetzner": func(t rig.T) sim.Cloud { return hetznersim.Start(t) },
	"vercel":  func(t rig.T) sim.Cloud { return vercelsim.Start(t) },
}

// Names lists the providers that have a simulator.
func Names() []string { return slices.Sorted(maps.Keys(simulators)) }

// Start returns a new simulator of the named provider, and a user of it.
func Start(t rig.T, provider string) (*rig.World, sim.Cloud) {
	t.Helper()
	start := simulators[provider]
	if start == nil {
		t.Fatalf("there is no simulator of %q", provider)
	}
	cloud := start(t)
	return Join(t, provider, cloud), cloud
}

// Join returns another installation of agentbox that uses the same account.
func Join(t rig.T, provider string, cloud sim.Cloud) *rig.World {
	t.Helper()
	w := rig.NewWorld(t)
	w.Provider = provider
	for name, value := range cloud.Env() {
		w.Setenv(name, value)
	}
	w.Install(rig.Binary(t))
	return w
}
