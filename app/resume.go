package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

// askTimeout bounds the wait for boxes to name their latest conversations.
const askTimeout = 5 * time.Second

// boxConversation is the latest conversation of an agent in a box. Its id is empty if the box could not be asked.
type boxConversation struct {
	box string
	id  string
	at  time.Time
}

// confirmLatest asks whether to continue the host's latest conversation, if one of the project's boxes has a newer one.
// With nobody to ask, it says so.
func (b *builder) confirmLatest(ctx context.Context, query fork.Query) error {
	project, err := teleport.Locate(ctx, b.request.Dir)
	if err != nil {
		return err
	}
	inBoxes := conversationsInBoxes(ctx, b.host, project.Root, b.options.For.Agent)
	if len(inBoxes) == 0 {
		return nil
	}
	checkouts, err := fork.FindCheckouts(ctx, project.Root)
	if err != nil {
		return err
	}
	// The export reports why there is none. The conversation that has called this command has no time, and is the latest.
	onHost, _ := fork.Find(ctx, checkouts, query)
	if len(onHost) == 0 || onHost[0].Updated.IsZero() || !inBoxes[0].at.After(onHost[0].Updated) {
		return nil
	}
	name := inBoxes[0].box
	newer := fmt.Sprintf("Box %s has a newer conversation than this machine: `agentbox attach %[1]s` returns to it.", name)
	if b.request.Yes || !b.ui.CanAsk() {
		notify(b.ui, "%s", newer)
		return nil
	}
	answer, err := b.ui.Ask(ctx, Question{Kind: Consent, Details: newer, Text: "Continue the older one in a new box?", Flag: "--yes"})
	if err == nil && !answer.Yes {
		return fmt.Errorf("no box was made\n`agentbox attach %s` returns to the newer conversation", name)
	}
	return err
}

// nameBoxWith adds the box that has the conversation, or else one that may have it, to the failure to take it from the host.
func (b *builder) nameBoxWith(ctx context.Context, query fork.Query, failure error) error {
	project, err := teleport.Locate(ctx, b.request.Dir)
	if err != nil {
		return failure
	}
	builtIn := b.options.For.Agent
	inBoxes := conversationsInBoxes(ctx, b.host, project.Root, builtIn)
	for _, c := range inBoxes {
		if query.Session != "" && strings.HasPrefix(c.id, query.Session) {
			return fmt.Errorf("conversation %s is in box %s, not on this machine\n`agentbox attach %[2]s` returns to it", text.Line(query.Session), c.box)
		}
	}
	if len(inBoxes) > 0 {
		return fmt.Errorf("%w\nBox %s has a conversation of %s: `agentbox attach %[2]s` returns to it", failure, inBoxes[0].box, builtIn.Title)
	}
	if destroyed := lastSavedWith(ctx, b.host, project.Root, builtIn); destroyed != "" {
		return fmt.Errorf("%w\nThe destroyed box %s had a conversation of %s: `agentbox restore %[2]s` makes it again", failure, destroyed, builtIn.Title)
	}
	return failure
}

// conversationsInBoxes lists the project's boxes in which the agent has had a conversation, the most recent first.
// It wakes no box: the record stands in for one that does not run.
func conversationsInBoxes(ctx context.Context, host *box.Host, root string, builtIn agent.Agent) []boxConversation {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	all, _ := host.Store.List() // `ls` reports unreadable records.
	boxes := slices.DeleteFunc(all, func(b store.Box) bool {
		hasStarted := b.State == store.Running || b.State == store.Paused || b.State == store.Stopped
		return !hasStarted || !ranIn(b, root, builtIn)
	})
	found := make([]boxConversation, len(boxes))
	var asking sync.WaitGroup
	for i, b := range boxes {
		asking.Go(func() { found[i] = latestConversation(ctx, host, b, builtIn) })
	}
	asking.Wait()
	found = slices.DeleteFunc(found, func(c boxConversation) bool { return c.box == "" })
	slices.SortStableFunc(found, func(x, y boxConversation) int { return y.at.Compare(x.at) })
	return found
}

// lastSavedWith names the project's last destroyed box in which the agent had a conversation, if any.
func lastSavedWith(ctx context.Context, host *box.Host, root string, builtIn agent.Agent) (name string) {
	all, _ := savedwork.List(ctx, host.Store) // `ls --saved` reports unreadable ones.
	for _, saved := range all {
		if b := saved.Box; ranIn(b, root, builtIn) && hadTurn(b) {
			name = b.Name
		}
	}
	return name
}

func ranIn(b store.Box, root string, builtIn agent.Agent) bool {
	return b.Project == root && b.Agent != nil && b.Agent.Name == builtIn.Name
}

func hadTurn(b store.Box) bool { return b.Turn.State != "" && b.Turn.State != guestapi.Idle }

// latestConversation returns the zero value for a box that has none.
func latestConversation(ctx context.Context, host *box.Host, b store.Box, builtIn agent.Agent) (recorded boxConversation) {
	if hadTurn(b) {
		recorded = boxConversation{box: b.Name, at: b.Turn.Since}
	}
	c, err := host.Peek(ctx, b)
	if err != nil {
		return recorded
	}
	defer c.Close()
	latest, err := fork.Latest(ctx, c.Client, builtIn)
	if err != nil || latest.ID == "" {
		return recorded
	}
	return boxConversation{box: b.Name, id: latest.ID, at: latest.Updated}
}
