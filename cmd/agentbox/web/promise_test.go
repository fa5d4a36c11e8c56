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
	for _, kind := range []app.ActionKind{
		app.ActSend, app.ActApprove, app.ActDeny, app.ActDismiss, app.ActPriority, app.ActMerge, app.ActSendBack,
		app.ActCommit, app.ActPush, app.ActPullRequest, app.ActRestart, app.ActStart, app.ActStop, app.ActDestroy,
	} {
		present = append(present, "action "+string(kind))
		want.Documented(t, "web.md", string(kind)+"`")
	}
	want.Promised(t, present)
}
