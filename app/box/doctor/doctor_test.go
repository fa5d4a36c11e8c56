package doctor

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestOnlyTheChosenProviderHasToWork(t *testing.T) {
	for chosen, state := range map[string]Verdict{"": Warning, "local": Warning, "docker": Failure} {
		findings := []Finding{{Name: "docker", State: Warning}, {Name: "local", State: OK}}
		RequireProvider(findings, chosen)
		want.Equal(t, []Verdict{findings[0].State, findings[1].State}, []Verdict{state, OK})
	}
}
