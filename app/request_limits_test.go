package app

import (
	"cmp"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

func TestARepositoryCanOnlyLowerTheUsersMemoryLimit(t *testing.T) {
	for asked, mib := range map[string]int{"512m": 512, "64g": 1024, "0": 1024} {
		f := newPlanFixture(t, "box: {provider: docker, memory: 1g}", "defaults: {box: {memory: "+asked+"}}")
		options := f.mustPlan(answering(), Request{})
		want.Equal(t, cmp.Or(options.Machine.MemoryMiB, options.Suggested.MemoryMiB), mib)
	}
}

func TestFlagsForLimits(t *testing.T) {
	var spec provider.Spec
	want.OK(t, parseLimits(&spec, "0", "0"))
	want.Equal(t, spec, provider.Spec{NoMemoryLimit: true, Processes: provider.NoProcessLimit})
	for _, processes := range []string{"many", "-1", "5", "99999999"} {
		want.Says(t, parseLimits(&spec, "", processes), "--processes")
	}
}
