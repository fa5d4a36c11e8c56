package kubernetes

import (
	"encoding/json"
	"fmt"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAPodThatWasKilledForMemory(t *testing.T) {
	for state, killed := range map[string]bool{
		`{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`: true,
		`{"terminated": {"exitCode": 0, "reason": "OOMKilled"}}`:   false,
		`{"terminated": {"exitCode": 137, "reason": "Error"}}`:     false,
		`{"running": {}}`: false,
	} {
		var pod object
		want.OK(t, json.Unmarshal(fmt.Appendf(nil, `{"status": {"containerStatuses": [{"name": %q, "state": %s}]}}`, boxContainer, state), &pod))
		want.Equal(t, pod.killedForMemory(), killed)
	}
}
