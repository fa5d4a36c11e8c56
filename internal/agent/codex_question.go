package agent

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// codexQuestionTool does not wait for the answer, so a turn can end with its question still open.
const codexQuestionTool = "request_user_input_async"

// HasOpenQuestion reports whether an agent has used a question tool that the user has not answered, although its turn
// has ended. Only Codex has such a tool.
func HasOpenQuestion(name string, last Signal) (open bool) {
	if name != codex.Name {
		return false
	}
	file, size, err := openLines(last.Transcript)
	if err != nil {
		return false
	}
	defer file.Close()
	// A read error leaves what was found so far.
	_ = eachLine(io.NewSectionReader(file, 0, size), func(line []byte) bool {
		if !bytes.Contains(line, []byte(codexQuestionTool)) && !bytes.Contains(line, []byte(`"user"`)) {
			return true
		}
		var record struct {
			Payload struct{ Type, Role, Name, Input string }
		}
		if json.Unmarshal(line, &record) != nil {
			return true
		}
		switch item := record.Payload; {
		case item.Type == "message" && item.Role == "user":
			open = false
		case item.Type == "function_call" && item.Name == codexQuestionTool,
			item.Type == "custom_tool_call" && strings.Contains(item.Input, "tools."+codexQuestionTool+"("):
			open = true
		}
		return true
	})
	return open
}
