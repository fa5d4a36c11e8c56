// Package agent knows each coding agent: how it starts, where it keeps its set-up and its
// conversations, and which model APIs it calls. An agent is the files that bear its name, and one entry in All.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/model"
)

// Agent is one coding agent. One that a user has defined has only a Name, a Title, a Command and Pass.
type Agent struct {
	// Name is the agentbox command, the program and the tmux session.
	Name  string
	Title string
	// Aliases are other names that a project's files may use for it.
	Aliases []string
	// Package is its npm package, which the default image and the clouds' set-up script install.
	Package string
	// HasLogin is set if `agentbox NAME login` stores a long-lived token for it.
	HasLogin bool
	// APIs are the model APIs that it can call. It needs a credential for one of them.
	APIs []model.API
	// rules say which account it uses on the host.
	rules accountRules
	// Pass names the host's variables that it is given as they are.
	Pass []string

	// Bring gathers the user's own instructions, skills and settings, once for each box.
	Bring func(*Setup)
	// Configure readies a box for it, after Bring, so that it opens at its prompt and reaches its model.
	Configure func(Launch) guestapi.Configuration
	// Command is the program and its arguments.
	Command func(Launch) []string
	// Headless reports whether the user's arguments ask for one answer, and no screen.
	Headless func(args []string) bool
	// Ask gives the arguments for a headless run on the prompt that is on its standard input.
	Ask []string
	// Narrate turns a line of that run's output into what to show the user, which may be nothing.
	Narrate func(line []byte) string
	// Answer finds a message to the user in such a line. The last one is the run's answer.
	Answer func(line []byte) string
	// Hooks is the system-wide file that has it report its state, if it takes one.
	Hooks guestapi.File
	// Glance looks, during a turn, for a change that no hook reports. It returns no State if there is none.
	Glance func(last Signal) guestapi.Turn
	// IsLate reports whether a signal is of a turn that has ended. It is nil if no hook comes late.
	IsLate func(Signal) bool
	// AddServer is the command that gives it an MCP server on the host, up to the server's name.
	AddServer []string

	Conversations Conversations
	// ConversationFiles are the files and folders, in a box's home folder, that hold all of its conversations and no login.
	ConversationFiles []string
	// PrivateFiles are patterns for all that it keeps in a box's home folder. A checkpoint leaves them out.
	PrivateFiles []string
	// FolderVariables name the environment variables that move its files on the host.
	FolderVariables []string
	// Skill is the file on the host from which it learns to fork, and Invoke is what the user then types.
	Skill  func() string
	Invoke string
}

// Launch describes one start of an agent.
type Launch struct {
	// Dir is the folder in the box that it starts in.
	Dir string
	// Args are the user's own.
	Args []string
	// Access says how to reach each API that the host has a credential for, by its name.
	Access map[string]Access
	// KeepPermissions leaves the agent's own permission prompts on.
	KeepPermissions bool

	// Conversation is one in the box to carry on, if its ID is set.
	Conversation Conversation
	// Moved is set when that conversation has just come from elsewhere.
	Moved bool
	// Prompt is sent to it once it is open. Args are then only options.
	Prompt string
	// Model is in the agent's own terms. Empty leaves the choice to it.
	Model string
}

// modelOption is the same for each built-in agent.
func (l Launch) modelOption() []string {
	if l.Model == "" {
		return nil
	}
	return []string{"--model=" + l.Model}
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
// files of the process's own HOME and environment. A parcel is an empty folder that Export fills.
type Conversations interface {
	// Calling reports whether this agent started this process, and from which conversation if it can tell.
	Calling() (id string, called bool)
	// List returns those held in project or in a folder below it, the newest first.
	List(ctx context.Context, project string) ([]Conversation, error)
	// Export copies a conversation and all that belongs to it into parcel, and changes nothing else.
	// It streams, leaves out a torn last line, and fails with errNoConversation for an unknown id.
	Export(ctx context.Context, id, parcel string) error
	// Import takes one in, to be carried on in dir. The parcel holds only files and folders, but
	// comes from a box that is not trusted. With fresh set the copy gets a new id, replaces no
	// file, and brings no permission that the box had.
	Import(ctx context.Context, parcel, dir string, fresh bool) (Conversation, error)
	// Read visits what was said and done in an exported conversation, in order.
	Read(ctx context.Context, parcel string, visit func(Entry)) error
	// ResumeOnHost is the command that carries on an imported conversation, with a prompt if the agent takes one.
	ResumeOnHost(c Conversation, prompt string) []string
}

// errNoConversation means that an agent has no conversation of the given id.
var errNoConversation = errors.New("no such conversation")

// All lists the built-in agents. The first is the default.
var All = []Agent{claude, codex, opencode}

// Find returns the built-in agent of that name.
func Find(name string) (Agent, error) {
	i := slices.IndexFunc(All, func(a Agent) bool { return a.Name == name })
	if i < 0 {
		return Agent{}, fmt.Errorf("there is no agent named %s", name)
	}
	return All[i], nil
}

// Programs are what a box needs from the host to run the agents, where it has no image.
func Programs() []string {
	programs := []string{"node"}
	for _, a := range All {
		programs = append(programs, a.Name)
	}
	return programs
}

// pattern compiles on first use, so that not every start of the program pays for it.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

type object = map[string]any

// asObject and asList read a part of a user's settings. Anything of another type counts as empty.
func asObject(value any) object {
	o, _ := value.(object)
	return o
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

// settings is a JSON file whose other keys are left as they are.
func settings(path string, keys object) guestapi.File {
	content, err := json.Marshal(keys)
	if err != nil {
		panic(err) // The keys are literals of this package, or were read as JSON.
	}
	return guestapi.File{Path: path, Content: content, Merge: true}
}

// hasOption reports whether one of the options comes before any "--".
func hasOption(args []string, options ...string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
}
