package box

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/internal/wait"
	"agentbox/schema"
)

// This file has the steps in a box that the set-up wizard needs.

// turnPollInterval is how often AwaitTurn reads the box's record.
const turnPollInterval = 100 * time.Millisecond

// Definition reads the box's agentbox.yaml. It returns ErrNoFile if there is none.
func (s Services) Definition(ctx context.Context) ([]byte, error) {
	var content bytes.Buffer
	err := s.conn.Files().Read(ctx, schema.FileName, &text.LimitWriter{W: &content, Left: maxOutput})
	return content.Bytes(), err
}

// MarkCopied stops counting files that the host now has as the box's work, until they change. A pull can then replace them.
func (s Services) MarkCopied(ctx context.Context, names []string) error {
	top := s.conn.Box.Repos[0]
	// A branch of the user's only moves forward.
	if !top.Owned {
		top.Start = ""
	}
	return s.markCopied(ctx, names, top.Start)
}

func (s Services) markCopied(ctx context.Context, names []string, start string) error {
	if s.conn.Box.Repos[0].Plain {
		return nil
	}
	_, err := guestapi.MarkCopied.Call(ctx, s.conn.Client, guestapi.CopiedFiles{Names: text.Convert[text.Exact](names), Start: start})
	if err != nil {
		return fmt.Errorf("prepare box %s for a pull of %s: %w", s.conn.Box.Name, text.Some(names, 5), err)
	}
	return nil
}

// SetStatusLine shows a line of text below the agent's screen. Empty text removes it.
func (a Agent) SetStatusLine(ctx context.Context, line string) error {
	_, err := guestapi.SetStatusLine.Call(ctx, a.conn.Client, guestapi.StatusLine{Session: a.conn.Box.Agent.Name, Text: line})
	return err
}

// Dismiss ends the box's agent, and leaves the box as one that has had none.
func (a Agent) Dismiss(ctx context.Context) error {
	if a.conn.Box.Agent == nil {
		return nil
	}
	if _, err := guestapi.EndSession.Call(ctx, a.conn.Client, a.conn.Box.Agent.Name); err != nil {
		return err
	}
	return a.conn.update(ctx, func(box *store.Box) {
		box.Agent = nil
		box.Turn.End(guestapi.Idle, "")
	})
}

// AwaitTurn returns once the turn in a box's record is one that matches. It does not use the link.
func AwaitTurn(ctx context.Context, h *Host, id string, matches func(guestapi.Turn) bool) error {
	for {
		box, err := h.Store.Get(id)
		if err != nil || matches(box.Turn.Turn) {
			return err
		}
		if err := wait.Sleep(ctx, turnPollInterval); err != nil {
			return err
		}
	}
}
