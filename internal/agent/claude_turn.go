package agent

import (
	"encoding/json"
	"fmt"
	"os"

	"agentbox/internal/guestapi"
)

var claudeHooksFile = hooksFile("/etc/claude-code/managed-settings.d/agentbox.json", "claude",
	"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "Stop", "StopFailure")

// pollClaude reads Claude Code's status file, since neither Esc nor an answered dialog runs a hook.
func pollClaude(last Signal) guestapi.Turn {
	var session struct{ Status string }
	data, _ := os.ReadFile(claudePath("sessions", fmt.Sprint(last.PID, ".json"))) // A headless run has none.
	_ = json.Unmarshal(data, &session)
	switch {
	case session.Status == "idle":
		return guestapi.Turn{State: guestapi.NeedsYou, Question: interrupted}
	case session.Status == "busy" && last.Dialog != "":
		return guestapi.Turn{State: guestapi.Working}
	}
	return guestapi.Turn{}
}
