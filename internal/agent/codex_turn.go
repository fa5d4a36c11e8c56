package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"

	"agentbox/internal/guestapi"
)

var codexHooksFile = hooksFile("/etc/codex/hooks.json", "codex",
	"UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest", "Stop", "Interrupt")

// pollCodex reads the end of the rollout, since an API error runs no hook. It also corrects the state
// after a hook that ran between the Stop hook and the rollout's record of the turn's end.
func pollCodex(last Signal) guestapi.Turn {
	const tail = 16 << 10
	return endOfCodexTurn(last, tail)
}

// isLateForCodex is true for a command that Codex left running, whose hook comes when the command ends.
// The Stop hook cannot tell that a turn is over, since a hook of the user's may continue it.
func isLateForCodex(s Signal) bool {
	return s.TurnID != "" && endOfCodexTurn(s, math.MaxInt64).State != ""
}

// endOfCodexTurn looks in the last bytes of the rollout for how the signal's turn ended.
func endOfCodexTurn(s Signal, tail int64) (turn guestapi.Turn) {
	file, whole, err := openLines(s.Transcript)
	if err != nil {
		return turn
	}
	defer file.Close()
	// An abort with no turn id belongs to the turn that started last.
	var latest string
	// A read error leaves the state unknown.
	_ = eachLine(io.NewSectionReader(file, max(0, whole-tail), min(whole, tail)), func(line []byte) bool {
		if !bytes.Contains(line, []byte(`"task_`)) && !bytes.Contains(line, []byte(`"turn_aborted"`)) {
			return true
		}
		var record struct{ Payload codexTurnEvent }
		if json.Unmarshal(line, &record) != nil {
			return true
		}
		if record.Payload.Type == "task_started" {
			latest = record.Payload.TurnID
		}
		if cmp.Or(record.Payload.TurnID, latest) == s.TurnID {
			turn = record.Payload.after(turn)
		}
		return true
	})
	return turn
}

// codexTurnEvent is a rollout's record of the start or the end of a turn.
type codexTurnEvent struct {
	Type        string
	TurnID      string `json:"turn_id"`
	LastMessage string `json:"last_agent_message"`
	Error       struct{ Message string }
}

func (e codexTurnEvent) after(before guestapi.Turn) guestapi.Turn {
	switch {
	case e.Type == "task_started":
		return guestapi.Turn{}
	case e.Type == "turn_aborted":
		return guestapi.Turn{State: guestapi.NeedsYou, Question: interrupted}
	case e.Type != "task_complete":
		return before
	case e.Error.Message != "":
		return guestapi.Turn{State: guestapi.TurnFailed, Result: e.Error.Message}
	}
	return guestapi.Turn{State: guestapi.Finished, Result: e.LastMessage}
}
