package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const lastStep = "say " + DefaultText

type rule struct {
	match *regexp.Regexp
	steps []string
}

// reply is what a step makes the model do: fail with a status, call a tool, or else say its text.
type reply struct {
	status int
	tool   string
	// text is what the model says, or the tool's arguments: JSON, unless the tool is freeform.
	text     string
	freeform bool
}

// nextStep finds the script of the open turn, and skips one step for each tool call already made.
func nextStep(talk conversation, rules []rule) string {
	if len(talk.tools) == 0 {
		return lastStep
	}
	calls := 0
	for _, turn := range slices.Backward(talk.turns) {
		switch turn.Kind {
		case Assistant:
			return lastStep
		case Call:
			calls++
		case User:
			if steps := stepsOf(turn.Text, rules); calls < len(steps) {
				return strings.TrimSpace(steps[calls])
			} else if len(steps) > 0 {
				return lastStep
			}
		}
	}
	return lastStep
}

func stepsOf(prompt string, rules []rule) []string {
	if steps := strings.Split(prompt, "@@")[1:]; len(steps) > 0 {
		return steps
	}
	for _, rule := range rules {
		if rule.match.MatchString(prompt) {
			return rule.steps
		}
	}
	return nil
}

func interpret(step string, tools []string) (reply, error) {
	verb, rest, _ := strings.Cut(step, " ")
	switch verb {
	case "sh":
		return shellCall(rest, tools)
	case "tool":
		name, arguments, _ := strings.Cut(rest, " ")
		// A decoder stops at the value's end, and agents may add text after the prompt.
		var value json.RawMessage
		if err := json.NewDecoder(strings.NewReader(cmp.Or(arguments, "{}"))).Decode(&value); err != nil {
			return reply{}, fmt.Errorf("step %q: %w", step, err)
		}
		return reply{tool: name, text: string(value)}, nil
	case "fail":
		status, err := strconv.Atoi(rest)
		if err != nil || status < 400 || status > 599 {
			return reply{}, fmt.Errorf("step %q names no HTTP error", step)
		}
		return reply{status: status}, nil
	default:
		return reply{text: rest}, nil
	}
}

// shellCall runs a command with whichever shell tool the agent offers.
func shellCall(command string, tools []string) (reply, error) {
	codex, err := json.Marshal(object{"cmd": command})
	if err != nil {
		return reply{}, err
	}
	others, err := json.Marshal(object{"command": command, "description": "mock step"})
	if err != nil {
		return reply{}, err
	}
	switch {
	case slices.Contains(tools, "exec_command"):
		return reply{tool: "exec_command", text: string(codex)}, nil
	case slices.Contains(tools, "exec"): // Codex's code mode takes JavaScript
		return reply{tool: "exec", text: fmt.Sprintf("text(await tools.exec_command(%s))", codex), freeform: true}, nil
	case slices.Contains(tools, "Bash"):
		return reply{tool: "Bash", text: string(others)}, nil
	default:
		return reply{tool: "bash", text: string(others)}, nil
	}
}
