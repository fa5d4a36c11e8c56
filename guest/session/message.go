package session

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

const (
	// keyDelay keeps an Esc apart from what follows it, and lets a screen catch up with its hook.
	keyDelay = 700 * time.Millisecond
	// stableScreenTimeout bounds the wait for an agent's screen to stand still.
	stableScreenTimeout = 30 * time.Second
)

var typing sync.Mutex

// sendMessage finishes even if the host hangs up, so that a message is typed whole or not at all.
func (t *Tracker) sendMessage(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	var message guestapi.Message
	if err := json.NewDecoder(stream).Decode(&message); err != nil {
		return none, err
	}
	typing.Lock()
	defer typing.Unlock()
	ctx = context.WithoutCancel(ctx)
	target := paneOf(message.Session)
	before := t.current()
	if before.Message == message.ID {
		return none, nil
	} else if before.State != guestapi.Working {
		awaitStableScreen(ctx, target)
	}
	if message.Approves != 0 {
		return none, t.approve(ctx, target, message)
	}
	// A dialog would take the text for keys.
	if t.current().Dialog != "" {
		if _, err := tmux(ctx, "", "send-keys", "-t", target, "Escape"); err != nil {
			return none, err
		}
		time.Sleep(keyDelay)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err = tmux(ctx, asPrompt(message.Text), "load-buffer", "-b", "agentbox", "-", ";", "paste-buffer", "-p", "-d", "-b", "agentbox", "-t", target, ";", "send-keys", "-t", target, "Enter")
	if err != nil {
		return none, err
	}
	if _, hookless := agent.Find(message.Session); hookless != nil {
		// Nothing would tell of the end of such a turn.
		t.Message = message.ID
		t.set(t.Turn)
	} else {
		t.promptSent(message.ID)
	}
	return none, nil
}

func (t *Tracker) approve(ctx context.Context, target string, message guestapi.Message) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Dialog != guestapi.PermissionDialog || t.Serial != message.Approves {
		return nil // It has been answered, and a yes to it is none to the next.
	}
	_, err := tmux(ctx, "", "send-keys", "-t", target, "Enter")
	if err == nil {
		t.Message = message.ID
		t.set(guestapi.Turn{State: guestapi.Working})
	}
	return err
}

// asPrompt keeps text from being taken for keys or a command. A final @word would open a completion that swallows Enter.
func asPrompt(said string) string {
	said = text.Block(strings.ReplaceAll(said, "\r\n", "\n"))
	if strings.HasPrefix(said, "!") || strings.HasPrefix(said, "/") {
		said = " " + said
	}
	return said + " "
}

// awaitStableScreen waits for an agent that is starting, or finishing a turn, which would drop what is typed.
func awaitStableScreen(ctx context.Context, target string) {
	last := ""
	for deadline := time.Now().Add(stableScreenTimeout); time.Now().Before(deadline); time.Sleep(keyDelay) {
		screen, err := tmux(ctx, "", "capture-pane", "-p", "-t", target)
		if err != nil || screen == last && screen != "" {
			return
		}
		last = screen
	}
}
