package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
)

func (claudeConversations) Read(_ context.Context, exportDir string, visit func(Entry)) error {
	ids, err := claudeIDs(exportDir)
	if err != nil || len(ids) == 0 {
		return cmp.Or(err, errNoConversation)
	}
	file, err := os.Open(filepath.Join(exportDir, ids[0]+".jsonl"))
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
