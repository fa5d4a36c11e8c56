package web

import (
	"strings"
	"testing"

	"agentbox/app"
	"agentbox/e2e/rig/want"
)

func TestPromises(t *testing.T) {
	present := want.Keys(map[string]any{
		"inbox": app.Inbox{}, "conversation": conversationView{}, "changes": changesView{}, "files": filesView{}, "services": servicesView{},
		"usage": usageView{}, "audit": auditView{}, "action": actionInput{}, "outcome": outcome{},
	})
	for pattern := range new(Server).routes() {
		// The route at /api/v1/ itself only answers 404.
		if _, route, _ := strings.Cut(pattern, api); route != "" && route != "/" {
			present = append(present, pattern)
			want.Documented(t, "web.md", "`"+strings.NewReplacer("{box}", "BOX", "{action}", "").Replace(route))
		}
	}
	want.Promised(t, present)
}
