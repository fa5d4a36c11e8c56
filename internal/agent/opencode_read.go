package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Read holds one message at a time.
func (opencodeConversations) Read(_ context.Context, exportDir string, visit func(Entry)) error {
	file, err := os.Open(opencodeExport(exportDir, 0))
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	token := func() error {
		_, err := decoder.Token()
		return err
	}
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
