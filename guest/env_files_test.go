package guest

import (
	"testing"

	"agentbox/internal/guestapi"
)

func TestOnlyTheHostsOwnVersionOfAnEnvFileIsReplacedUnasked(t *testing.T) {
	for _, c := range []struct {
		present, wanted string
		force           bool
		outcome         guestapi.EnvOutcome
	}{
		{present: "", wanted: "new", outcome: guestapi.EnvAdded},
		{present: "old", wanted: "new", outcome: guestapi.EnvUpdated},
		{present: "new", wanted: "new", outcome: guestapi.EnvSame},
		{present: "own", wanted: "new", outcome: guestapi.EnvKept},
		{present: notAFile, wanted: "new", outcome: guestapi.EnvKept},
		{present: "own", wanted: "new", force: true, outcome: guestapi.EnvUpdated},
		{present: "old", wanted: "", outcome: guestapi.EnvRemoved},
		{present: "own", wanted: "", outcome: guestapi.EnvKept},
		{present: "", wanted: "", outcome: guestapi.EnvSame},
	} {
		if got := envOutcome(guestapi.EnvChange{Digest: c.wanted, Given: []string{"old"}, Force: c.force}, c.present); got != c.outcome {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
