package box

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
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

// RefuseLink fails if the box's agentbox.yaml is a symbolic link, which would lead nowhere on the host.
func (s Services) RefuseLink(ctx context.Context) error {
	const script = `[ ! -L "$0" ] || { echo "$0 is a link: put the file itself there" >&2; exit 1; }`
	return s.conn.run(ctx, link.Command{Args: []string{"bash", "-c", script, projectFile}}, nil, nil)
}

// MarkCopied records that the host has this agentbox.yaml, so that a pull in the box can replace it with the user's commit.
func (s Services) MarkCopied(ctx context.Context, content []byte) error {
	if s.conn.Box.Repos[0].Plain {
		return nil
	}
	args := []string{"git", "-C", link.Workspace, "config", guestapi.CopiedFileSetting, fmt.Sprintf("%x", sha256.Sum256(content))}
	if err := s.conn.run(ctx, link.Command{Args: args}, nil, nil); err != nil {
		return fmt.Errorf("%s may be in the way of a pull in box %s: %w", schema.FileName, s.conn.Box.Name, err)
	}
	return nil
}

// SetStatusLine shows a line of text below the agent's screen. Empty text removes it.
func (a Agent) SetStatusLine(ctx context.Context, line string) error {
	_, err := guestapi.SetStatusLine.Call(ctx, a.conn.Client, guestapi.StatusLine{Session: a.conn.Box.Agent.Name, Text: line})
	return err
}

// DismissAgent ends the box's agent, and leaves the box as one that has had none.
func DismissAgent(ctx context.Context, c *Connection) error {
	if c.Box.Agent == nil {
		return nil
	}
	if _, err := guestapi.EndSession.Call(ctx, c.Client, c.Box.Agent.Name); err != nil {
		return err
	}
	if err := c.Agent().SyncTurn(ctx); err != nil {
		return err
	}
	return c.update(ctx, func(box *store.Box) { box.Agent = nil })
}

// Redial replaces c.Client after a terminal has shown the agent. It does not wake a box that has been stopped meanwhile.
func Redial(ctx context.Context, c *Connection) error {
	_ = c.Close() // The terminal may have closed it already.
	if err := c.ExplainExit(ctx); err != nil {
		return err
	}
	if err := c.redial(ctx, c.host.Relay); err != nil {
		return c.ExplainLoss()
	}
	return nil
}

// HasOpenQuestion reports whether the agent's turn has ended with a question tool still unanswered.
func (a Agent) HasOpenQuestion(ctx context.Context) (bool, error) {
	return guestapi.OpenQuestion.Call(ctx, a.conn.Client, link.None{})
}

// AwaitTurn returns once a box has a turn after the given serial that matches, and no open question. It dials for
// itself, so it can run beside a terminal that replaces its connection.
func AwaitTurn(ctx context.Context, h *Host, id string, after int64, matches func(guestapi.Turn) bool) error {
	for {
		box, err := h.Store.Get(id)
		if err != nil {
			return err
		}
		if box.Turn.Serial > after && matches(box.Turn.Turn) {
			if final, err := isFinalTurn(ctx, h, box); err != nil || final {
				return err
			}
			after = box.Turn.Serial
		}
		if err := wait.Sleep(ctx, turnPollInterval); err != nil {
			return err
		}
	}
}

// isFinalTurn reports whether the turn in a box's record has left no question open, and is still the guest's latest.
func isFinalTurn(ctx context.Context, h *Host, box store.Box) (final bool, err error) {
	err = h.withConnection(ctx, box, sessionDialTimeout, func(ctx context.Context, c *Connection) error {
		open, err := c.Agent().HasOpenQuestion(ctx)
		if err != nil {
			return err
		}
		// An answer starts a turn before it closes the question, so the turn is read second.
		latest, err := guestapi.CurrentTurn.Call(ctx, c.Client, link.None{})
		awaitsAnswer := open && box.Turn.State == guestapi.Finished
		final = !awaitsAnswer && latest.Serial <= box.Turn.Serial
		return err
	})
	return final, err
}
