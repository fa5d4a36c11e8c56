package app

import (
	"cmp"
	"context"
	"fmt"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// maxConversations is how many of the latest conversations the user can pick from.
const maxConversations = 20

// ForkOptions say which conversation to copy.
type ForkOptions struct {
	Query fork.Query
	// Box names a box to clone, with its files and conversation. If it is empty, the conversation comes from the host.
	Box string
	// Plan is a document for the copy to follow.
	Plan []byte
}

// Fork makes a box, and has the agent of a conversation continue a copy of it there.
func (a *App) Fork(ctx context.Context, ui UI, r Request, options ForkOptions) (_ *Started, err error) {
	if err := CheckProvider(r.Provider); err != nil {
		return nil, err
	}
	b := newBuilder(a.host, ui, r)
	var conversation *fork.Export
	if options.Box == "" {
		conversation, err = exportFromHost(ctx, b.ui, r.Dir, options.Query)
	} else {
		var original *box.Connection
		if original, err = b.cloneOf(ctx, options.Box); err != nil {
			return nil, err
		}
		defer original.Close()
		conversation, err = original.Conversations().Export(ctx, options.Query.Agent, options.Query.Session)
	}
	if err != nil {
		return nil, err
	}
	defer conversation.Close()
	b.useAgent(conversation.Agent)
	return b.createAndStart(ctx, conversation, options.Plan)
}

// cloneOf connects to a box, and makes the new one a clone of it.
func (b *builder) cloneOf(ctx context.Context, reference string) (*box.Connection, error) {
	original, err := b.host.Boxes().Find(workingDir(), reference)
	if err != nil {
		return nil, err
	}
	c, err := b.host.Connect(ctx, original)
	if err != nil {
		return nil, err
	}
	b.options.CloneOf = c
	b.request.Dir = c.Box.Project
	b.request.Budget = cmp.Or(b.request.Budget, c.Box.Budget)
	if c.Box.Agent != nil && c.Box.Agent.KeepPermissions {
		b.request.KeepPermissions = true
	}
	return c, nil
}

// exportFromHost copies the conversation that query matches. If it matches several, the user picks one; the default is the latest.
func exportFromHost(ctx context.Context, ui UI, dir string, query fork.Query) (*fork.Export, error) {
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	query.Project = project.Root
	found, err := fork.Find(ctx, query)
	if err != nil {
		return nil, err
	}
	chosen := found[0]
	if len(found) > 1 && ui.CanAsk() {
		question := Question{Kind: PickOne, Text: "Which conversation?", Flag: "--session"}
		for _, f := range found[:min(len(found), maxConversations)] {
			label := fmt.Sprintf("%4s ago  %-8s  %.60s", text.Age(f.Updated), f.Agent.Name, text.Line(cmp.Or(f.Title, f.ID)))
			question.Choices = append(question.Choices, label)
		}
		answer, err := ui.Ask(ctx, question)
		if err != nil {
			return nil, err
		}
		chosen = found[answer.Picked[0]]
	}
	notify(ui, "Taking %s's conversation %s.", chosen.Agent.Title, text.Line(chosen.ID))
	return fork.Pack(ctx, chosen)
}
