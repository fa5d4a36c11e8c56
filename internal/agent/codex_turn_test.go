package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
)

func TestEndOfACodexTurn(t *testing.T) {
	const (
		started  = `{"payload":{"type":"task_started","turn_id":"a"}}`
		complete = `{"payload":{"type":"task_complete","turn_id":"a","last_agent_message":"Done."}}`
		failed   = `{"payload":{"type":"task_complete","turn_id":"a","error":{"message":"400"}}}`
		aborted  = `{"payload":{"type":"turn_aborted","turn_id":"a"}}`
		unnamed  = `{"payload":{"type":"turn_aborted"}}`
		next     = `{"payload":{"type":"task_started","turn_id":"b"}}`
		quoted   = `{"payload":{"type":"item_completed","turn_id":"a","item":{"stdout":"task_complete"}}}`
	)
	output := `{"payload":{"stdout":"` + strings.Repeat("x", 1<<20) + `"}}`
	finished := guestapi.Turn{State: guestapi.Finished, Result: "Done."}
	for name, c := range map[string]struct {
		turn    string
		rollout []string
		glance  guestapi.Turn
		late    bool
	}{
		"under way":                   {"a", []string{started, quoted}, guestapi.Turn{}, false},
		"finished":                    {"a", []string{started, complete, quoted}, finished, true},
		"failed":                      {"a", []string{started, failed}, guestapi.Turn{State: guestapi.TurnFailed, Result: "400"}, true},
		"interrupted":                 {"a", []string{started, aborted}, guestapi.Turn{State: guestapi.NeedsYou, Question: interrupted}, true},
		"an abort with no id":         {"a", []string{started, unnamed}, guestapi.Turn{State: guestapi.NeedsYou, Question: interrupted}, true},
		"an earlier abort with no id": {"b", []string{started, unnamed, next}, guestapi.Turn{}, false},
		"long ago":                    {"a", []string{started, complete, next, output}, guestapi.Turn{}, true},
		"the next turn":               {"b", []string{started, complete, next}, guestapi.Turn{}, false},
		"a turn not yet in the file":  {"b", []string{started, complete}, guestapi.Turn{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			signal := Signal{TurnID: c.turn, Transcript: filepath.Join(t.TempDir(), "rollout.jsonl")}
			want.OK(t, os.WriteFile(signal.Transcript, []byte(strings.Join(c.rollout, "\n")+"\n"), 0o600))
			want.Equal(t, pollCodex(signal), c.glance)
			want.Equal(t, isLateForCodex(signal), c.late)
		})
	}
}
