package agent

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// Entry is a message, a tool call or a tool's result. `agentbox transcript --json` prints it, so its keys must stay.
type Entry struct {
	// Role is user, agent, tool for a call, or result for a call's output.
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

// Conversation describes one of an agent's conversations.
type Conversation struct {
	ID      string    `json:"id"`
	Title   string    `json:"title,omitempty"`
	Updated time.Time `json:"updated"`
	// PlanMode is set when the agent may only plan in it.
	PlanMode bool `json:"planMode,omitempty"`
}

// Conversations moves an agent's conversations. The same code runs on the host and in a box, on the
// files of the process's own HOME and environment. An export is a folder that Export fills.
type Conversations interface {
	// Calling reports whether this agent started this process, and from which conversation if it can tell.
	Calling() (id string, called bool)
	// List returns the conversations that started in project or in a folder below it, the newest first.
	List(ctx context.Context, project string) ([]Conversation, error)
	// Export copies a conversation and all that belongs to it into an empty folder, and changes nothing else.
	// It streams, leaves out an incomplete last line, and fails with errNoConversation for an unknown id.
	Export(ctx context.Context, id, exportDir string) error
	// Import adds a conversation, to be resumed in dir. The export holds only files and folders, but may come from
	// an untrusted box. With fresh set the copy gets a new id, replaces no file, and keeps none of the box's permissions.
	Import(ctx context.Context, exportDir, dir string, fresh bool) (Conversation, error)
	// Read visits the messages and tool calls of an exported conversation, in order.
	Read(ctx context.Context, exportDir string, visit func(Entry)) error
	// ResumeOnHost is the command that resumes an imported conversation, with a prompt if the agent takes one.
	ResumeOnHost(c Conversation, prompt string) []string
}

// errNoConversation means that an agent has no conversation of the given id.
var errNoConversation = errors.New("no such conversation")
