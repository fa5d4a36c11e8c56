package agent

import (
	"bytes"
	"encoding/json"
	"io"

	"agentbox/internal/guestapi"
)

var codexHooksFile = hooksFile("/etc/codex/hooks.json", "codex", "UserPromptSubmit", "PostToolUse", "PermissionRequest", "Stop", "Interrupt")

// glanceAtCodex reads the end of its rollout, since an API error runs no hook.
func glanceAtCodex(last Signal) (turn guestapi.Turn) {
	const tail = 16 << 10
	file, whole, err := openLines(last.Transcript)
	if err != nil {
		return turn
	}
	defer file.Close()
	_ = eachLine(io.NewSectionReader(file, max(0, whole-tail), min(whole, tail)), func(line []byte) bool { // What cannot be read says nothing.
		var record struct {
			Payload struct {
				Type  string
				Error struct{ Message string }
			}
		}
		if bytes.Contains(line, []byte(`"task_`)) && json.Unmarshal(line, &record) == nil {
			if turn = (guestapi.Turn{}); record.Payload.Type == "task_complete" && record.Payload.Error.Message != "" {
				turn = guestapi.Turn{State: guestapi.Broken, Result: record.Payload.Error.Message}
			}
		}
		return true
	})
	return turn
}

func answerOfCodex(line []byte) string {
	var event struct {
		Type string
		Item struct{ Type, Text string }
	}
	if json.Unmarshal(line, &event) != nil || event.Type != "item.completed" || event.Item.Type != "agent_message" {
		return ""
	}
	return event.Item.Text
}
