package app

import (
	"context"
	"errors"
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

// CheckResume looks for the conversation that query means in the project's boxes, before Start takes one from the host.
// It fails if only a box has it. If a box has a newer one it asks, or else says so.
func CheckResume(ctx context.Context, a *App, ui UI, r Request, query fork.Query) error {
	project, err := teleport.Locate(ctx, r.Dir)
	if err != nil {
		return err
	}
	builtIn, err := agent.Find(query.Agent)
	if err != nil {
		return err
	}
	inBoxes := conversationsInBoxes(ctx, a.host, project.Root, builtIn)
	destroyed := lastSavedWith(ctx, a.host, project.Root, builtIn)
	if len(inBoxes) == 0 && (destroyed == "" || query.Session != "") {
		return nil
	}
	// Start reports a failure to read the host's conversations.
	onHost, _ := builtIn.Conversations.List(ctx, project.Root)
	if query.Session != "" {
		return checkNamedConversation(ui, query.Session, onHost, inBoxes)
	}
	if len(inBoxes) == 0 && len(onHost) == 0 {
		return fmt.Errorf("%s has no conversation of this project on this machine, but the destroyed box %s had one\n"+
			"`agentbox restore %[2]s` makes it again, and `agentbox attach %[2]s` returns to it", builtIn.Title, destroyed)
	} else if len(inBoxes) == 0 {
		return nil
	}
	newest := inBoxes[0]
	if len(onHost) == 0 {
		return fmt.Errorf("%s has no conversation of this project on this machine, but box %s has one\n`agentbox attach %[2]s` returns to it",
			builtIn.Title, newest.box)
	}
	if !newest.at.After(onHost[0].Updated) {
		return nil
	}
	newer := fmt.Sprintf("Box %s has a newer conversation than this machine: `agentbox attach %[1]s` returns to it.", newest.box)
	if r.Yes || !ui.CanAsk() {
		notify(ui, "%s", newer)
		return nil
	}
	answer, err := ui.Ask(ctx, Question{Kind: Consent, Details: newer, Text: "Continue the older one in a new box?", Flag: "--yes"})
	if err == nil && !answer.Yes {
		err = errors.New("no box was made\n`agentbox attach " + newest.box + "` returns to the newer conversation")
	}
	return err
}

// checkNamedConversation fails if id starts that of a box's conversation, and none of the host's.
// An id that it cannot place is only a notice, since that may be from another project.
func checkNamedConversation(ui UI, id string, onHost []agent.Conversation, inBoxes []boxConversation) error {
	if slices.ContainsFunc(onHost, func(c agent.Conversation) bool { return strings.HasPrefix(c.ID, id) }) {
		return nil
	}
	for _, c := range inBoxes {
		if strings.HasPrefix(c.id, id) {
			return fmt.Errorf("conversation %s is in box %s, not on this machine\n`agentbox attach %[2]s` returns to it", text.Line(id), c.box)
		}
	}
	notify(ui, "This project has no conversation %s on this machine. If it is in box %s, `agentbox attach %[2]s` returns there.",
		text.Line(id), inBoxes[0].box)
	return nil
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
