package agent

import (
	"agentbox/internal/ondisk"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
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
	// Folders are some of those that it has worked in, with the latest last.
	Folders []string `json:"-"`
	// Relocated is set if the agent has taken it to another checkout than the one that the user started it in.
	Relocated bool `json:"-"`
}

// Folder is where the conversation last worked, or "".
func (c Conversation) Folder() string {
	if len(c.Folders) == 0 {
		return ""
	}
	return c.Folders[len(c.Folders)-1]
}

// maxFolders limits how many of a conversation's latest folders are kept.
const maxFolders = 100

// withFolder makes an absolute path the last of a conversation's folders.
func withFolder(folders []string, folder string) []string {
	if !filepath.IsAbs(folder) {
		return folders
	}
	folder = filepath.Clean(folder)
	folders = slices.DeleteFunc(folders, func(earlier string) bool { return earlier == folder })
	return append(folders[max(0, len(folders)+1-maxFolders):], folder)
}

// inAny reports whether a folder is one of the checkouts, or below one.
func inAny(checkouts []string, folder string) bool {
	return slices.ContainsFunc(checkouts, func(checkout string) bool { return folder != "" && ondisk.Within(checkout, folder) })
}

// Destination says where an imported conversation is to be resumed.
type Destination struct {
	Dir string
	// OnHost gives the copy a new id. It then replaces no file, and keeps none of the box's permissions.
	OnHost bool
	// Note is a message for an agent that takes no prompt in ResumeOnHost.
	Note string
}

// Conversations moves an agent's conversations. The same code runs on the host and in a box, on the
// files of the process's own HOME and environment. An export is a folder that Export fills.
type Conversations interface {
	// Calling reports whether this agent started this process, and from which conversation if it can tell.
	Calling() (id string, called bool)
	// List returns the conversations that belong to the checkouts or to folders below them, the newest first.
	List(ctx context.Context, checkouts ...string) ([]Conversation, error)
	// Export copies a conversation and all that belongs to it into an empty folder, and changes nothing else.
	// It streams, leaves out an incomplete last line, and fails with errNoConversation for an unknown id.
	// It returns the folders that the conversation has worked in, with the latest last.
	Export(ctx context.Context, id, exportDir string) (folders []string, err error)
	// Import adds a conversation. The export holds only files and folders, but may come from an untrusted box.
	Import(ctx context.Context, exportDir string, to Destination) (Conversation, error)
	// Read visits the messages and tool calls of an exported conversation, in order.
	Read(ctx context.Context, exportDir string, visit func(Entry)) error
	// ResumeOnHost is the command that resumes an imported conversation, with a prompt if the agent takes one.
	ResumeOnHost(c Conversation, prompt string) []string
}

// errNoConversation means that an agent has no conversation of the given id.
var errNoConversation = errors.New("no such conversation")
