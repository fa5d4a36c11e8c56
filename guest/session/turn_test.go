package session

import (
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
)

func recordOf(name string, state guestapi.TurnState, deadline time.Time) turnRecord {
	record := turnRecord{Agent: name, PromptDeadline: deadline}
	record.State = state
	return record
}

func TestStateAfterAnExit(t *testing.T) {
	for name, c := range map[string]struct {
		agent, session                 string
		before, want                   guestapi.TurnState
		code                           int
		hadTurn, outOfMemory, headless bool
	}{
		"a failure":                 {agent: "claude", session: "claude", before: guestapi.Working, code: 1, want: guestapi.TurnFailed},
		"a success, with hooks":     {agent: "claude", session: "claude", before: guestapi.Working},
		"a success, without hooks":  {agent: "aider", session: "aider", before: guestapi.Working, want: guestapi.Finished},
		"another session's failure": {agent: "claude", session: "shell", before: guestapi.Working, code: 1},
		"a failure between turns":   {agent: "claude", session: "claude", before: guestapi.Finished, code: 1, hadTurn: true},
		"a failure at the start":    {agent: "claude", session: "claude", code: 1, want: guestapi.TurnFailed},
		"Ctrl+C at the start":       {agent: "claude", session: "claude", code: 130},
		"a headless failure":        {agent: "claude", session: "claude", before: guestapi.Finished, code: 1, headless: true},
		"no memory between turns": {
			agent: "claude", session: "claude", before: guestapi.Finished, code: 137, hadTurn: true, outOfMemory: true, want: guestapi.TurnFailed,
		},
	} {
		record := recordOf(c.agent, c.before, time.Time{})
		if c.hadTurn {
			record.Conversation = "id"
		}
		got := record.afterExit(exitEvent{Session: c.session, Code: c.code, OutOfMemory: c.outOfMemory, Headless: c.headless}, "box")
		if got.State != c.want {
			t.Errorf("%s: got %q, want %q", name, got.State, c.want)
		}
	}
}

func TestStateAfterAPoll(t *testing.T) {
	now := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		agent           string
		deadline        time.Time
		dead            bool
		fromFiles, want guestapi.TurnState
	}{
		"working":                    {agent: "claude"},
		"interrupted":                {agent: "claude", fromFiles: guestapi.NeedsYou, want: guestapi.NeedsYou},
		"killed":                     {agent: "claude", dead: true, want: guestapi.TurnFailed},
		"killed after an interrupt":  {agent: "claude", dead: true, fromFiles: guestapi.NeedsYou, want: guestapi.TurnFailed},
		"before the deadline":        {agent: "claude", deadline: now.Add(time.Second)},
		"after the deadline":         {agent: "claude", deadline: now.Add(-time.Second), want: guestapi.NeedsYou},
		"after it, but has no hooks": {agent: "aider", deadline: now.Add(-time.Second)},
	} {
		got := recordOf(c.agent, guestapi.Working, c.deadline).afterPoll(guestapi.Turn{State: c.fromFiles}, !c.dead, now)
		if got.State != c.want {
			t.Errorf("%s: got %q, want %q", name, got.State, c.want)
		}
	}
}

func TestAMessageIsNeverTypedAsACommand(t *testing.T) {
	for message, typed := range map[string]string{"/exit": " /exit ", "!ls": " !ls ", "see @main": "see @main ", "a\r\nb": "a\nb "} {
		want.Equal(t, asPrompt(message), typed)
	}
}
