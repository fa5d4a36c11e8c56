package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Conversations reads the agent's conversations, and moves them in and out of the box.
type Conversations struct{ conn *Connection }

// Conversations reads the agent's conversations, and moves them in and out of the box.
func (c *Connection) Conversations() Conversations { return Conversations{conn: c} }

const planFile = "agentbox-plan.md"

// Import uploads a conversation to the box, and sets run to continue it. Unless the user has given arguments,
// the prompt tells the agent where it now is, and where the plan is if there is one.
func (cs Conversations) Import(ctx context.Context, run *Run, export *fork.Export, plan []byte) (err error) {
	// An agent may need its settings before it can import a conversation.
	if _, err := cs.conn.Agent().configure(ctx, *run); err != nil {
		return err
	}
	if run.Conversation, err = export.Deliver(ctx, cs.conn.Client, cs.conn.Box.Dir()); err != nil {
		return err
	}
	run.Moved = true
	if len(run.Args) > 0 {
		return nil
	}
	run.Prompt = forkPrompt(cs.conn.Box, export.Source, run.Conversation.PlanMode, plan != nil)
	if plan == nil {
		return nil
	}
	return configure(ctx, cs.conn.Client, guestapi.Configuration{Files: []guestapi.File{{Path: planFile, Content: plan}}})
}

// forkPrompt tells the copy of a conversation where it is, and what to do.
func forkPrompt(b store.Box, source fork.Source, planning, hasPlan bool) string {
	prompt := fmt.Sprintf("The fork succeeded, and this is the copy: you are now in the box %s. The project is at %s, no longer at %s. ",
		b.Name, link.Workspace, b.Project)
	if source.Worktree {
		prompt += fmt.Sprintf("That was a worktree: %s has its commits and uncommitted work, so work there, and do not enter or leave a worktree. ", link.Workspace)
	} else if source.Missed != "" {
		prompt += fmt.Sprintf("%s, so %s does not start from the files there. ", text.Line(source.Missed), link.Workspace)
	}
	prompt += "Do not fork again. "
	planPath := link.Home + "/" + planFile
	switch {
	case planning && hasPlan:
		return prompt + "You are still in plan mode. Read the plan in " + planPath + ", present it for my approval, and change nothing until I give it."
	case planning:
		return prompt + "You are still in plan mode. Finish the plan, present it for my approval, and change nothing until I give it."
	}
	prompt += "Carry on with the work that was under way, or wait if there was none."
	if hasPlan {
		prompt += " Follow the plan in " + planPath + "."
	}
	return prompt
}

// Export copies a conversation out of the box: that of the given id, or else the latest.
// Without a name, the agent is the one that ran there last.
func (cs Conversations) Export(ctx context.Context, name, id string) (*fork.Export, error) {
	if cs.conn.Box.Agent != nil {
		name = cmp.Or(name, cs.conn.Box.Agent.Name)
	} else if name == "" {
		return nil, fmt.Errorf("no agent has been started in box %s\nIf you ran one in its shell, name it with --agent", cs.conn.Box.Name)
	}
	a, err := agent.Find(name)
	if err != nil {
		return nil, fmt.Errorf("agentbox cannot move the conversations of %s", name)
	}
	found := fork.Found{Agent: a, Conversation: agent.Conversation{ID: id}}
	if id == "" {
		if found.Conversation, err = fork.Latest(ctx, cs.conn.Client, a); err != nil {
			return nil, err
		} else if found.ID == "" {
			return nil, fmt.Errorf("%s has had no conversation in box %s yet", a.Title, cs.conn.Box.Name)
		}
	}
	return fork.Fetch(ctx, cs.conn.Client, found)
}

// HostConversation is a conversation that ImportOnHost has copied to the host.
type HostConversation struct {
	// Resume is the command that continues it, in Dir.
	Dir    string
	Resume []string
}

// ImportOnHost makes a conversation of the box a new one on the host. The agent reads the note when it resumes.
func (cs Conversations) ImportOnHost(ctx context.Context, export *fork.Export, note string) (HostConversation, error) {
	dir := filepath.Join(cs.conn.Box.Project, cs.conn.Box.Subfolder)
	if _, err := os.Stat(dir); err != nil {
		dir = cs.conn.Box.Project
	}
	conversation, err := export.Unpack(ctx, dir, note)
	if err != nil {
		return HostConversation{}, fmt.Errorf("import the conversation: %w", err)
	}
	return HostConversation{Dir: dir, Resume: export.Agent.Conversations.ResumeOnHost(conversation, note)}, nil
}

const (
	// transcriptLag bounds the wait for an agent that has reported the end of its turn, and not yet written its answer to its files.
	transcriptLag  = 3 * time.Second
	transcriptPoll = 50 * time.Millisecond
)

// Transcript calls visit for each entry of the latest conversation of the box's agent.
// If a turn has just ended, it first waits until the conversation has the turn's answer.
func (cs Conversations) Transcript(ctx context.Context, visit func(agent.Entry)) error {
	turn := cs.conn.Box.Turn
	// Compare only the end: a long answer is clipped in its middle, and its blocks may be separate entries.
	const compared = 100
	answer := strings.TrimSpace(turn.Result)
	lastLine := answer[max(strings.LastIndexByte(answer, '\n')+1, len(answer)-compared):]
	for turn.State == guestapi.Finished && lastLine != "" && time.Since(turn.Since) < transcriptLag {
		written := false
		err := cs.readTranscript(ctx, func(entry agent.Entry) {
			if entry.Role == "agent" {
				written = strings.HasSuffix(strings.TrimSpace(entry.Text), lastLine)
			}
		})
		if err != nil {
			return err
		} else if written {
			break
		}
		time.Sleep(transcriptPoll)
	}
	return cs.readTranscript(ctx, visit)
}

func (cs Conversations) readTranscript(ctx context.Context, visit func(agent.Entry)) error {
	if cs.conn.Box.Agent == nil {
		return errors.New("no agent has run in box " + cs.conn.Box.Name)
	}
	run, err := cs.conn.Agent().lastRun(ctx)
	switch {
	case err != nil:
		return err
	case run.Agent.Conversations == nil:
		return errors.New("agentbox cannot read the conversations of " + run.Agent.Name)
	case run.Conversation.ID == "":
		return nil
	}
	export, err := fork.Fetch(ctx, cs.conn.Client, fork.Found{Agent: run.Agent, Conversation: run.Conversation})
	if err != nil {
		return err
	}
	defer export.Close()
	return export.Read(ctx, visit)
}
