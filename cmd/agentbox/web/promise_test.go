package web

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestPromises(t *testing.T) {
	present := want.Keys(map[string]any{
		"inbox": inboxView{}, "conversation": conversationView{}, "changes": changesView{}, "files": filesView{}, "services": servicesView{},
		"usage": usageView{}, "audit": auditView{}, "action": input{}, "outcome": outcome{},
	})
	for pattern := range new(Server).routes() {
		if strings.Contains(pattern, api) {
			present = append(present, pattern)
		}
	}
	want.Promised(t, present)
}
