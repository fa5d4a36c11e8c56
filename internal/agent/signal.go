package agent

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// Signal is what one of an agent's hooks reports. With no State it only shows that the agent is running.
type Signal struct {
	guestapi.Turn
	// Conversation distinguishes the agent from other agents that it has started.
	Conversation string `json:"conversation,omitempty"`
	// Transcript is the file in which it records that conversation.
	Transcript string `json:"transcript,omitempty"`
	// TurnID is the agent's own name for the turn, if it gives one.
	TurnID string `json:"turnId,omitempty"`
	// PID is its process.
	PID int `json:"pid,omitempty"`
}

const interrupted = "It was interrupted. What should it do now?"

// hooksFile has Claude Code or Codex run `agentbox-ctl hook` on each of the events, or `agentbox-ctl guard` before a tool.
func hooksFile(path, agent string, events ...string) guestapi.File {
	hooks := object{}
	for _, event := range events {
		hooks[event] = commandHook(link.GuestName + " hook " + agent)
		if event == "PreToolUse" {
			hooks[event] = guardHook(agent)
		}
	}
	return settings(path, object{"hooks": hooks})
}

func commandHook(command string) []object {
	return []object{{"hooks": []object{{"type": "command", "command": command}}}}
}

// hookPayload is the input of a hook of Claude Code or Codex. OpenCode's plugin writes the same.
type hookPayload struct {
	Event       string `json:"hook_event_name"`
	Session     string `json:"session_id"`
	Transcript  string `json:"transcript_path"`
	TurnID      string `json:"turn_id"`
	Mode        string `json:"permission_mode"`
	Subagent    string `json:"agent_id"`
	LastMessage string `json:"last_assistant_message"`
	Error       string `json:"error"`
	Background  []struct {
		Type string
	} `json:"background_tasks"`
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
}

// ReadSignal decodes the input of a hook.
func ReadSignal(r io.Reader) (Signal, error) {
	var p hookPayload
	if err := json.NewDecoder(r).Decode(&p); err != nil {
		return Signal{}, err
	}
	return Signal{Turn: p.turn(), Conversation: p.Session, Transcript: p.Transcript, TurnID: p.TurnID}, nil
}

func (p hookPayload) turn() guestapi.Turn {
	switch p.Event {
	case "UserPromptSubmit", "PostToolUse", "PostToolUseFailure":
		// One subagent's work does not answer the dialog of another.
		if p.Subagent == "" {
			return guestapi.Turn{State: guestapi.Working}
		}
	case "PermissionRequest":
		return p.dialog()
	case "Interrupt":
		return guestapi.Turn{State: guestapi.NeedsYou, Question: interrupted}
	case "StopFailure":
		return guestapi.Turn{State: guestapi.TurnFailed, Result: cmp.Or(p.LastMessage, p.Error)}
	case "Stop":
		// The agent continues when a subagent ends. A background shell does not count, since it may be a server that never ends.
		for _, task := range p.Background {
			if strings.Contains(task.Type, "agent") {
				return guestapi.Turn{State: guestapi.Working}
			}
		}
		return p.stopped()
	}
	return guestapi.Turn{}
}

func (p hookPayload) stopped() guestapi.Turn {
	switch {
	case p.Mode == planMode:
		return stoppedInPlanMode(p.LastMessage)
	case p.TurnID != "": // Only Codex names its turns.
		return lastCodexTurn(p.Transcript).stopped(p.LastMessage)
	}
	return guestapi.Turn{State: guestapi.Finished, Result: p.LastMessage}
}

func (p hookPayload) dialog() guestapi.Turn {
	var input struct {
		Plan      string
		Questions []struct {
			Question string
			Options  []struct{ Label string }
		}
	}
	_ = json.Unmarshal(p.Input, &input) // Any other tool's input is summarised instead.
	if len(input.Questions) == 0 {
		question := "May it use " + p.Tool + "? " + toolSubject(p.Input)
		if input.Plan != "" || p.Tool == "ExitPlanMode" {
			question = planQuestion
		}
		return guestapi.Turn{State: guestapi.NeedsYou, Dialog: guestapi.PermissionDialog, Question: question, Result: input.Plan}
	}
	var lines []string
	for _, q := range input.Questions {
		lines = append(lines, q.Question)
		for _, option := range q.Options {
			lines = append(lines, "- "+option.Label)
		}
	}
	return guestapi.Turn{State: guestapi.NeedsYou, Dialog: guestapi.QuestionDialog, Question: strings.Join(lines, "\n")}
}

// toolSubject is the command or the file that a tool's input names, or else all of it.
func toolSubject(input json.RawMessage) string {
	var known struct {
		Command, Cmd, FilePath string
		Path                   string `json:"file_path"`
	}
	_ = json.Unmarshal(input, &known)
	return cmp.Or(known.Command, known.Cmd, known.Path, known.FilePath, string(input))
}
