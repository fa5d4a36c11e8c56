package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"agentbox/internal/guestapi"
)

// guardCodex keeps Codex from writing in plan mode. Codex itself only tells the model not to.
func guardCodex(ctx context.Context, call hookPayload) verdict {
	if call.Tool != "Bash" && call.Tool != "apply_patch" {
		return ""
	}
	transcript := call.Transcript
	if call.Subagent != "" {
		// A subagent has a rollout and a mode of its own.
		if chain, err := lineage(ctx, call.Session, codexSessions()); err == nil {
			transcript = chain[len(chain)-1].file
		}
	}
	switch {
	case lastCodexTurn(transcript).mode != planMode:
		return ""
	case call.Tool == "Bash":
		return guardShell(call)
	}
	return denyTool
}

// codexTurnPlan is the mode of a turn, and the plan that it has proposed. Codex's hooks report neither.
type codexTurnPlan struct{ mode, plan string }

// lastCodexTurn reads more and more of a rollout's end, until that holds the start of a turn.
func lastCodexTurn(transcript string) (turn codexTurnPlan) {
	file, whole, err := openLines(transcript)
	if err != nil {
		return turn
	}
	defer file.Close()
	for tail := int64(256 << 10); ; tail *= 16 {
		// A read error leaves the mode unknown.
		_ = eachLine(io.NewSectionReader(file, max(0, whole-tail), min(whole, tail)), turn.update)
		if turn.mode != "" || tail >= whole {
			return turn
		}
	}
}

// update applies one record. It returns true, for eachLine.
func (t *codexTurnPlan) update(line []byte) bool {
	if !bytes.Contains(line, []byte(`"task_started"`)) && !bytes.Contains(line, []byte(`"type":"Plan"`)) {
		return true
	}
	var record struct {
		Payload struct {
			Type string
			Mode string `json:"collaboration_mode_kind"`
			Item struct{ Type, Text string }
		}
	}
	switch {
	case json.Unmarshal(line, &record) != nil:
	case record.Payload.Type == "task_started":
		*t = codexTurnPlan{mode: record.Payload.Mode}
	case record.Payload.Item.Type == "Plan":
		t.plan = record.Payload.Item.Text
	}
	return true
}

// stopped is the state of Codex at the end of the turn. With a plan, it asks whether to implement that.
func (t codexTurnPlan) stopped(lastMessage string) guestapi.Turn {
	switch {
	case t.mode != planMode:
		return guestapi.Turn{State: guestapi.Finished, Result: lastMessage}
	case t.plan == "":
		return stoppedInPlanMode(lastMessage)
	}
	return guestapi.Turn{State: guestapi.NeedsYou, Dialog: guestapi.PermissionDialog, Question: planQuestion, Result: t.plan}
}

// pollCodexUnlessPlanned is pollCodex, except at the question about a plan: that stays open after its turn is complete.
func pollCodexUnlessPlanned(last Signal) guestapi.Turn {
	if last.Question == planQuestion {
		return guestapi.Turn{}
	}
	return pollCodex(last)
}
