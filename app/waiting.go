package app

import (
	"cmp"
	"context"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/relay"
)

// Waiting is what a box is waiting for the user to allow. Its JSON keys must not change.
type Waiting struct {
	// Approvals are the relay's questions, oldest first.
	Approvals []relay.Question `json:"approvals,omitempty"`
	// Permission is what the agent asks in a permission prompt of its own. It comes from the box, and is untrusted.
	Permission string `json:"permission,omitempty"`
}

// Waiting returns what a box is waiting for the user to allow.
func (a Approvals) Waiting(ctx context.Context, b store.Box) Waiting {
	return waitingOf(b, a.forListing(ctx)[b.ID])
}

func waitingOf(b store.Box, questions []relay.Question) Waiting {
	waiting := Waiting{Approvals: questions}
	promptIsOpen := b.Turn.Dialog == guestapi.PermissionDialog && (b.State == store.Running || b.State == store.Paused)
	isAnswered := len(b.Outbox) > 0 && b.Outbox[0].Answers
	if promptIsOpen && !isAnswered {
		waiting.Permission = cmp.Or(b.Turn.Question, "May it use a tool?")
	}
	return waiting
}
