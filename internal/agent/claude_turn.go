package agent

import (
	"encoding/json"
	"fmt"
	"os"

	"agentbox/internal/guestapi"
)

var claudeHooksFile = hooksFile("/etc/claude-code/managed-settings.d/agentbox.json", "claude",
	"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "Stop", "StopFailure")

// glanceAtClaude reads the file in which it keeps its status, since neither Esc nor an answered dialog runs a hook.
func glanceAtClaude(last Signal) guestapi.Turn {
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

func answerOfClaude(line []byte) string {
	var event struct{ Type, Result string }
	if json.Unmarshal(line, &event) != nil || event.Type != "result" {
		return ""
	}
	return event.Result
}
