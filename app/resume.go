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
	checkouts, err := fork.FindCheckouts(ctx, project.Root)
	if err != nil {
		return err
	}
	// Start reports why there is none. A conversation that Find has not read from a list has no time.
	onHost, _ := fork.Find(ctx, checkouts, query)
	isListed := len(onHost) > 0 && !onHost[0].Updated.IsZero()
	switch {
	case query.Session != "" && len(onHost) > 0 && !isListed:
		return checkUnlisted(ui, query.Session, inBoxes)
	case query.Session != "":
		return nil
	case len(onHost) == 0 && len(inBoxes) == 0:
		return fmt.Errorf("%s has no conversation of this project on this machine, but the destroyed box %s had one\n"+
			"`agentbox restore %[2]s` makes it again, and `agentbox attach %[2]s` returns to it", builtIn.Title, destroyed)
	case len(onHost) == 0:
		return fmt.Errorf("%s has no conversation of this project on this machine, but box %s has one\n`agentbox attach %[2]s` returns to it",
			builtIn.Title, inBoxes[0].box)
	case isListed && len(inBoxes) > 0 && inBoxes[0].at.After(onHost[0].Updated):
		return confirmOlder(ctx, ui, r, inBoxes[0].box)
	}
	return nil
}

// confirmOlder asks whether to continue the host's conversation though a box has a newer one. With nobody to ask, it says so.
func confirmOlder(ctx context.Context, ui UI, r Request, name string) error {
	newer := fmt.Sprintf("Box %s has a newer conversation than this machine: `agentbox attach %[1]s` returns to it.", name)
	if r.Yes || !ui.CanAsk() {
		notify(ui, "%s", newer)
		return nil
	}
	answer, err := ui.Ask(ctx, Question{Kind: Consent, Details: newer, Text: "Continue the older one in a new box?", Flag: "--yes"})
	if err == nil && !answer.Yes {
		return fmt.Errorf("no box was made\n`agentbox attach %s` returns to the newer conversation", name)
	}
	return err
}

// checkUnlisted fails if an id that the project lacks on the host starts that of a box's conversation.
// An id that it cannot place is only a notice, since that may be from another project.
func checkUnlisted(ui UI, id string, inBoxes []boxConversation) error {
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
