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
	Project string
	Agent   string
	Session string
}

// Find returns the conversation that the query names or that called this process. Failing that, it
// returns the project's conversations, the newest first. The result is never empty.
func Find(ctx context.Context, query Query) ([]Found, error) {
	agents := slices.DeleteFunc(slices.Clone(agent.All), func(a agent.Agent) bool { return query.Agent != "" && a.Name != query.Agent })
	if len(agents) == 0 {
		return nil, fmt.Errorf("agentbox cannot move the conversations of %s", query.Agent)
	}
	if query.Session != "" {
		return byID(ctx, agents, query)
	}
	agents, exact := callers(agents)
	if len(exact) == 1 && len(agents) == 1 {
		return exact, nil
	}
	all, err := list(ctx, agents, query.Project)
	if len(all) == 0 {
		return nil, errors.Join(fmt.Errorf("there is no conversation in %s to fork\n`agentbox %s` starts a new one in a box", query.Project, agents[0].Name), err)
	}
	// An agent that was started from another's shell inherits its variables. The newest conversation is then that of the caller.
	if len(agents) < len(agent.All) && query.Agent == "" {
		return all[:1], nil
	}
	return all, nil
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

func list(ctx context.Context, agents []agent.Agent, project string) (all []Found, failures error) {
	for _, a := range agents {
		conversations, err := a.Conversations.List(ctx, project)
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
func byID(ctx context.Context, agents []agent.Agent, query Query) ([]Found, error) {
	all, err := list(ctx, agents, query.Project)
	all = slices.DeleteFunc(all, func(f Found) bool { return !strings.HasPrefix(f.ID, query.Session) })
	switch {
	case len(all) > 1:
		return nil, fmt.Errorf("%s starts the ids of %s", query.Session, text.Count(len(all), "conversation"))
	case len(all) == 1:
		return all, nil
	case len(agents) == 1:
		return []Found{{Agent: agents[0], Conversation: agent.Conversation{ID: query.Session}}}, nil
	}
	return nil, errors.Join(fmt.Errorf("this project has no conversation %s\nFor one from elsewhere, pass --agent too", query.Session), err)
}

// Export is a copy of a conversation, in a private temporary folder.
type Export struct {
	Agent agent.Agent
	dir   string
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
	return newExport(found.Agent, func(dir string) error {
		if err := found.Agent.Conversations.Export(ctx, found.ID, dir); err != nil {
			return fmt.Errorf("read conversation %s of %s: %w", found.ID, found.Agent.Title, err)
		}
		return nil
	})
}

// Read visits what was said and done in the copy, in order.
func (e *Export) Read(ctx context.Context, visit func(agent.Entry)) error {
	return e.Agent.Conversations.Read(ctx, e.dir, visit)
}

// Unpack makes the copy a new conversation on the host, to be continued in dir.
func (e *Export) Unpack(ctx context.Context, dir string) (agent.Conversation, error) {
	return e.Agent.Conversations.Import(ctx, e.dir, dir, true)
}
