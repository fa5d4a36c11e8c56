package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Entry is one thing that was said or done in a conversation. Its JSON keys are a promise.
type Entry struct {
	// Role is user, agent, tool for a call, or result for what that gave.
	Role string `json:"role"`
	Tool string `json:"tool,omitempty"`
	Text string `json:"text"`
}

// texts joins the text of a message's content: a string, or a list of blocks.
func texts(content json.RawMessage) (all string) {
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &all) != nil && json.Unmarshal(content, &blocks) == nil {
		for _, block := range blocks {
			all += block.Text + "\n"
		}
	}
	return strings.TrimSpace(all)
}

func (claudeConversations) Read(_ context.Context, parcel string, visit func(Entry)) error {
	ids, err := claudeIDs(parcel)
	if err != nil || len(ids) == 0 {
		return cmp.Or(err, errNoConversation)
	}
	file, err := os.Open(filepath.Join(parcel, ids[0]+".jsonl"))
	if err != nil {
		return err
	}
	defer file.Close()
	return eachLine(file, func(line []byte) bool {
		var record struct {
			Type                string
			IsSidechain, IsMeta bool
			Message             struct{ Content json.RawMessage }
			Attachment          struct {
				Type   string
				Prompt json.RawMessage
			}
		}
		if json.Unmarshal(line, &record) != nil || record.IsSidechain || record.IsMeta {
			return true
		}
		role := map[string]string{"user": "user", "assistant": "agent"}[record.Type]
		var blocks []struct {
			Text, Name     string
			Input, Content json.RawMessage
		}
		if record.Attachment.Type == "queued_command" {
			visit(Entry{Role: "user", Text: texts(record.Attachment.Prompt)})
		} else if role != "" && json.Unmarshal(record.Message.Content, &blocks) != nil {
			visit(Entry{Role: role, Text: texts(record.Message.Content)})
		}
		for _, block := range blocks {
			switch {
			case block.Name != "":
				visit(Entry{Role: "tool", Tool: block.Name, Text: toolSubject(block.Input)})
			case block.Content != nil:
				visit(Entry{Role: "result", Text: texts(block.Content)})
			case block.Text != "":
				visit(Entry{Role: role, Text: block.Text})
			}
		}
		return true
	})
}

func (codexConversations) Read(ctx context.Context, parcel string, visit func(Entry)) error {
	chain, err := parcelLineage(ctx, parcel)
	for _, r := range chain {
		err = cmp.Or(err, r.eachLine(func(line []byte) error {
			var record struct {
				Type    string
				Payload struct {
					Type, Role, Name, Arguments, Input string
					Content, Output                    json.RawMessage
				}
			}
			if readable := bytes.Contains(line, []byte(`"response_item"`)) && json.Unmarshal(line, &record) == nil; !readable || record.Type != "response_item" {
				return nil
			}
			switch item, said := record.Payload, texts(record.Payload.Content); {
			case item.Role == "assistant":
				visit(Entry{Role: "agent", Text: said})
			case item.Role == "user" && !isCodexContext(said):
				visit(Entry{Role: "user", Text: said})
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

// isCodexContext is true of what Codex itself says in the user's name.
func isCodexContext(said string) bool {
	return strings.HasPrefix(said, "<environment_context>") || strings.HasPrefix(said, "# AGENTS.md instructions") || strings.HasPrefix(said, "<turn_aborted>")
}

// Read holds one message at a time.
func (opencodeConversations) Read(_ context.Context, parcel string, visit func(Entry)) error {
	file, err := os.Open(opencodeExport(parcel, 0))
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	token := func() error { _, err := decoder.Token(); return err }
	err = cmp.Or(token(), token(), decoder.Decode(&struct{}{}), token(), token()) // {"info": {…}, "messages": [
	for err == nil && decoder.More() {
		var message struct {
			Info  struct{ Role string }
			Parts []struct {
				Type, Text, Tool string
				Synthetic        bool
				State            struct {
					Input         json.RawMessage
					Output, Error string
				}
			}
		}
		err = decoder.Decode(&message)
		for _, part := range message.Parts {
			if part.Type == "tool" {
				visit(Entry{Role: "tool", Tool: part.Tool, Text: toolSubject(part.State.Input)})
				visit(Entry{Role: "result", Text: strings.TrimSpace(part.State.Output + part.State.Error)})
			} else if part.Type == "text" && !part.Synthetic {
				visit(Entry{Role: cmp.Or(map[string]string{"user": "user"}[message.Info.Role], "agent"), Text: part.Text})
			}
		}
	}
	if err != nil {
		return fmt.Errorf("read OpenCode's export: %w", err)
	}
	return nil
}
