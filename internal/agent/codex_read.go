package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

func (codexConversations) Read(ctx context.Context, exportDir string, visit func(Entry)) error {
	chain, err := exportLineage(ctx, exportDir)
	for _, r := range chain {
		err = cmp.Or(err, r.eachLine(func(line []byte) error {
			var record struct {
				Type    string
				Payload struct {
					Type, Role, Name, Arguments, Input string
					Content, Output                    json.RawMessage
				}
			}
			readable := bytes.Contains(line, []byte(`"response_item"`)) && json.Unmarshal(line, &record) == nil
			if !readable || record.Type != "response_item" {
				return nil
			}
			item := record.Payload
			message := texts(item.Content)
			switch {
			case item.Role == "assistant":
				visit(Entry{Role: "agent", Text: message})
			case item.Role == "user" && !isCodexContext(message):
				visit(Entry{Role: "user", Text: message})
			case item.Name != "":
				visit(Entry{Role: "tool", Tool: item.Name, Text: toolSubject([]byte(item.Arguments + item.Input))})
			case item.Output != nil:
				visit(Entry{Role: "result", Text: texts(item.Output)})
			}
			return nil
		}))
	}
	return err
}

// isCodexContext reports whether Codex itself added a user message.
func isCodexContext(message string) bool {
	prefixes := []string{"<environment_context>", "# AGENTS.md instructions", "<turn_aborted>"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(message, prefix) })
}
