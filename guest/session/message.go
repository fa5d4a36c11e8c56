package session

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

const (
	// keyDelay separates an Esc from the next key, and gives the screen time to catch up with a hook.
	keyDelay = 700 * time.Millisecond
	// stableScreenTimeout limits the wait for an agent's screen to stop changing.
	stableScreenTimeout = 30 * time.Second
)

var typing sync.Mutex

// sendMessage types a message into the agent. It finishes even if the host disconnects, so that no message is half typed.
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
	}
	// Copy mode would take the keys, if the user has scrolled back.
	if _, err := tmux(ctx, "", "if-shell", "-F", "-t", target, "#{pane_in_mode}", "send-keys -X -t '"+target+"' cancel"); err != nil {
		return none, err
	}
	if before.State != guestapi.Working {
		awaitStableScreen(ctx, target)
	}
	if message.Approves != 0 {
		return none, t.approve(ctx, target, message)
	}
	// Close an open dialog first, or it would read the text as key presses.
	if t.current().Dialog != "" {
		if _, err := tmux(ctx, "", "send-keys", "-t", target, "Escape"); err != nil {
			return none, err
		}
		time.Sleep(keyDelay)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err = tmux(ctx, asPrompt(message.Text), "load-buffer", "-b", "agentbox", "-", ";",
		"paste-buffer", "-p", "-d", "-b", "agentbox", "-t", target, ";",
		"send-keys", "-t", target, "Enter")
	if err != nil {
		return none, err
	}
	if !hasHooks(message.Session) {
		// An unknown agent has no hooks to report the end of a turn, so do not begin one.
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
		return nil // That dialog was already answered, and the approval must not apply to a later one.
	}
	_, err := tmux(ctx, "", "send-keys", "-t", target, "Enter")
	if err == nil {
		t.Message = message.ID
		t.set(guestapi.Turn{State: guestapi.Working})
	}
	return err
}

// asPrompt escapes text, so that the agent does not read it as keys or a command. The final space keeps a last @word
// from opening a completion, which would swallow Enter.
func asPrompt(prompt string) string {
	prompt = text.Block(strings.ReplaceAll(prompt, "\r\n", "\n"))
	if strings.HasPrefix(prompt, "!") || strings.HasPrefix(prompt, "/") {
		prompt = " " + prompt
	}
	return prompt + " "
}

// awaitStableScreen waits until the screen stops changing. An agent drops input while it starts or finishes a turn.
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
