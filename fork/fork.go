// Package fork finds an agent's conversation, and moves a copy of it into a box or back to the host.
// The conversation that it copies is never changed.
package fork

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/internal/agent"
	"agentbox/internal/text"
)

// Found is a conversation, and the agent that it belongs to.
type Found struct {
	Agent agent.Agent
	agent.Conversation
}

// Query says which conversation is meant. Empty fields match any.
type Query struct {
	Agent   string
	Session string
}

// Find returns the conversation that the query names or that called this process. Failing that, it
// returns the conversations of the checkout, the newest first. In the main checkout, those of the
// other worktrees follow. The result is never empty.
func Find(ctx context.Context, checkouts Checkouts, query Query) ([]Found, error) {
	agents := slices.DeleteFunc(slices.Clone(agent.All), func(a agent.Agent) bool { return query.Agent != "" && a.Name != query.Agent })
	if len(agents) == 0 {
		return nil, fmt.Errorf("agentbox cannot move the conversations of %s", query.Agent)
	}
	if query.Session != "" {
		return byID(ctx, agents, checkouts, query.Session)
	}
	agents, exact := callers(agents)
	if len(exact) == 1 && len(agents) == 1 {
		return exact, nil
	}
	all, err := list(ctx, agents, checkouts)
	// An agent that was started from another's shell inherits its variables. The newest conversation is then that of the caller.
	if len(all) > 0 && len(agents) < len(agent.All) && query.Agent == "" {
		return all[:1], nil
	}
	found := slices.DeleteFunc(slices.Clone(all), func(f Found) bool { return !checkouts.owns(f) })
	if checkouts.Here == checkouts.Main {
		found = append(found, slices.DeleteFunc(all, checkouts.owns)...)
	}
	if len(found) == 0 {
		return nil, errors.Join(fmt.Errorf("there is no conversation in %s to fork\n`agentbox %s` starts a new one in a box", checkouts.Here, agents[0].Name), err)
	}
	return found, nil
}

// callers narrows agents to those that this process runs under, if there are any, with the
// conversations that they name.
func callers(agents []agent.Agent) (calling []agent.Agent, exact []Found) {
	for _, a := range agents {
		if id, called := a.Conversations.Calling(); called {
			calling = append(calling, a)
			if id != "" {
				exact = append(exact, Found{Agent: a, Conversation: agent.Conversation{ID: id}})
			}
		}
	}
	if calling == nil {
		return agents, nil
	}
	return calling, exact
}

func list(ctx context.Context, agents []agent.Agent, checkouts Checkouts) (all []Found, failures error) {
	for _, a := range agents {
		conversations, err := a.Conversations.List(ctx, checkouts.all()...)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("read the conversations of %s: %w", a.Title, err))
		}
		for _, c := range conversations {
			all = append(all, Found{Agent: a, Conversation: c})
		}
	}
	slices.SortStableFunc(all, func(a, b Found) int { return b.Updated.Compare(a.Updated) })
	return all, failures
}

// byID matches the start of an id among the project's conversations. If only one agent is possible, a whole id may be from any project.
func byID(ctx context.Context, agents []agent.Agent, checkouts Checkouts, id string) ([]Found, error) {
	all, err := list(ctx, agents, checkouts)
	all = slices.DeleteFunc(all, func(f Found) bool { return !strings.HasPrefix(f.ID, id) })
	switch {
	case len(all) > 1:
		return nil, fmt.Errorf("%s starts the ids of %s", id, text.Count(len(all), "conversation"))
	case len(all) == 1:
		return all, nil
	case len(agents) == 1:
		return []Found{{Agent: agents[0], Conversation: agent.Conversation{ID: id}}}, nil
	}
	return nil, errors.Join(fmt.Errorf("this project has no conversation %s\nFor one from elsewhere, pass --agent too", id), err)
}

// Export is a copy of a conversation, in a private temporary folder.
type Export struct {
	Agent agent.Agent
	// Folders are those that a conversation of this machine has worked in, with the latest last.
	Folders []string
	// Source is the checkout whose files go with it, if it comes from the host.
	Source Source

	dir string
}

func newExport(a agent.Agent, fill func(dir string) error) (*Export, error) {
	dir, err := os.MkdirTemp("", "agentbox-conversation")
	if err != nil {
		return nil, err
	}
	e := &Export{Agent: a, dir: dir}
	if err := fill(dir); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// Close removes the copy.
func (e *Export) Close() error { return os.RemoveAll(e.dir) }

// Pack copies a conversation that is on this machine.
func Pack(ctx context.Context, found Found) (*Export, error) {
	var folders []string
	export, err := newExport(found.Agent, func(dir string) (err error) {
		folders, err = found.Agent.Conversations.Export(ctx, found.ID, dir)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read conversation %s of %s: %w", found.ID, found.Agent.Title, err)
	}
	export.Folders = folders
	return export, nil
}

// Read visits what was said and done in the copy, in order.
func (e *Export) Read(ctx context.Context, visit func(agent.Entry)) error {
	return e.Agent.Conversations.Read(ctx, e.dir, visit)
}

// Unpack makes the copy a new conversation on the host, to be continued in dir.
func (e *Export) Unpack(ctx context.Context, dir, note string) (agent.Conversation, error) {
	return e.Agent.Conversations.Import(ctx, e.dir, agent.Destination{Dir: dir, OnHost: true, Note: note})
}
