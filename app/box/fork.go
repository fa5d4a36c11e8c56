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

// Conversations reads the agent's conversations, and moves them in and out of the box.
type Conversations struct{ conn *Connection }

// Conversations reads the agent's conversations, and moves them in and out of the box.
func (c *Connection) Conversations() Conversations { return Conversations{conn: c} }

const planFile = "agentbox-plan.md"

// Import puts a conversation in the box, and has run carry it on. Unless the user has arguments of
// their own for it, the copy is told where it now is, and of the plan if there is one.
func (cs Conversations) Import(ctx context.Context, run *Run, parcel *fork.Export, plan []byte) (err error) {
	// An agent may need its settings before it can take a conversation in.
	if _, err := cs.conn.Agent().configure(ctx, *run); err != nil {
		return err
	}
	if run.Conversation, err = parcel.Deliver(ctx, cs.conn.Client, cs.conn.Box.Dir()); err != nil {
		return err
	}
	run.Moved = true
	if len(run.Args) > 0 {
		return nil
	}
	run.Prompt = fmt.Sprintf("The fork succeeded, and this is the copy: you are now in the box %s. The project is at %s, no longer at %s. "+
		"Do not fork again. Carry on with the work that was under way, or wait if there was none.", cs.conn.Box.Name, link.Workspace, cs.conn.Box.Project)
	if plan == nil {
		return nil
	}
	run.Prompt += " Follow the plan in " + link.Home + "/" + planFile + "."
	return configure(ctx, cs.conn.Client, guestapi.Configuration{Files: []guestapi.File{{Path: planFile, Content: plan}}})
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

// Homecoming is a conversation that has come back from a box.
type Homecoming struct {
	// Resume is the command that carries it on, in Dir.
	Dir    string
	Resume []string
}

// ForkBack lands the box's commits, and makes its conversation a new one on the host.
func (cs Conversations) ForkBack(ctx context.Context, name, id string) (home Homecoming, err error) {
	parcel, err := cs.Export(ctx, name, id)
	if err != nil {
		return home, err
	}
	defer parcel.Close()
	if err := cs.conn.Work().Land(ctx); err != nil {
		return home, err
	}
	home.Dir = filepath.Join(cs.conn.Box.Project, cs.conn.Box.Subfolder)
	if _, err := os.Stat(home.Dir); err != nil {
		home.Dir = cs.conn.Box.Project
	}
	conversation, err := parcel.Unpack(ctx, home.Dir)
	if err != nil {
		return home, fmt.Errorf("take the conversation in: %w", err)
	}
	where := "Its changes are not here yet"
	if i := slices.IndexFunc(cs.conn.Box.Repos, func(r store.Repo) bool { return !r.Plain }); i >= 0 {
		where = "Its commits are on the branch " + cs.conn.Box.Repos[i].Branch
	}
	home.Resume = parcel.Agent.Conversations.ResumeOnHost(conversation,
		fmt.Sprintf("You have left the box, and are on my machine: the project is here, not at %s. %s. Wait for me.", link.Workspace, where))
	return home, nil
}
