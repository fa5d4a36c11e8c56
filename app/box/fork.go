package box

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

const planFile = "agentbox-plan.md"

// Adopt puts a conversation in the box, and has run carry it on. Unless the user has arguments of
// their own for it, the copy is told where it now is, and of the plan if there is one.
func (c *Connection) Adopt(ctx context.Context, run *Run, parcel *fork.Export, plan []byte) (err error) {
	// An agent may need its settings before it can take a conversation in.
	if _, err := c.readyAgent(ctx, *run); err != nil {
		return err
	}
	if run.Conversation, err = parcel.Deliver(ctx, c.Client, c.Box.Dir()); err != nil {
		return err
	}
	run.Moved = true
	if len(run.Args) > 0 {
		return nil
	}
	run.Prompt = fmt.Sprintf("The fork succeeded, and this is the copy: you are now in the box %s. The project is at %s, no longer at %s. "+
		"Do not fork again. Carry on with the work that was under way, or wait if there was none.", c.Box.Name, link.Workspace, c.Box.Project)
	if plan == nil {
		return nil
	}
	run.Prompt += " Follow the plan in " + link.Home + "/" + planFile + "."
	return configure(ctx, c.Client, guestapi.Configuration{Files: []guestapi.File{{Path: planFile, Content: plan}}})
}

// PackConversation copies a conversation out of the box: that of the given id, or else the latest.
// Without a name, the agent is the one that ran there last.
func (c *Connection) PackConversation(ctx context.Context, name, id string) (*fork.Export, error) {
	if c.Box.Agent != nil {
		name = cmp.Or(name, c.Box.Agent.Name)
	} else if name == "" {
		return nil, fmt.Errorf("no agent has been started in box %s\nIf you ran one in its shell, name it with --agent", c.Box.Name)
	}
	a, err := agent.Find(name)
	if err != nil {
		return nil, fmt.Errorf("agentbox cannot move the conversations of %s", name)
	}
	found := fork.Found{Agent: a, Conversation: agent.Conversation{ID: id}}
	if id == "" {
		if found.Conversation, err = fork.Latest(ctx, c.Client, a); err != nil {
			return nil, err
		} else if found.ID == "" {
			return nil, fmt.Errorf("%s has had no conversation in box %s yet", a.Title, c.Box.Name)
		}
	}
	return fork.Fetch(ctx, c.Client, found)
}

// Homecoming is a conversation that has come back from a box.
type Homecoming struct {
	// Resume is the command that carries it on, in Dir.
	Dir    string
	Resume []string
}

// ForkBack lands the box's commits, and makes its conversation a new one on the host.
func (c *Connection) ForkBack(ctx context.Context, name, id string) (home Homecoming, err error) {
	parcel, err := c.PackConversation(ctx, name, id)
	if err != nil {
		return home, err
	}
	defer parcel.Close()
	if err := c.Land(ctx); err != nil {
		return home, err
	}
	home.Dir = filepath.Join(c.Box.Project, c.Box.Subfolder)
	if _, err := os.Stat(home.Dir); err != nil {
		home.Dir = c.Box.Project
	}
	conversation, err := parcel.Unpack(ctx, home.Dir)
	if err != nil {
		return home, fmt.Errorf("take the conversation in: %w", err)
	}
	where := "Its changes are not here yet"
	if i := slices.IndexFunc(c.Box.Repos, func(r store.Repo) bool { return !r.Plain }); i >= 0 {
		where = "Its commits are on the branch " + c.Box.Repos[i].Branch
	}
	home.Resume = parcel.Agent.Conversations.ResumeOnHost(conversation,
		fmt.Sprintf("You have left the box, and are on my machine: the project is here, not at %s. %s. Wait for me.", link.Workspace, where))
	return home, nil
}
