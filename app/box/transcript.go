package box

import (
	"context"
	"errors"
	"strings"
	"time"

	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
)

const (
	// transcriptLag bounds the wait for an agent that has reported the end of its turn, and not yet written its answer to its files.
	transcriptLag   = 3 * time.Second
	transcriptPause = 50 * time.Millisecond
)

// Transcript visits what was said and done in the latest conversation of the box's agent.
func (cs Conversations) Transcript(ctx context.Context, visit func(agent.Entry)) error {
	if err := cs.awaitAnswer(ctx); err != nil {
		return err
	}
	return cs.readTranscript(ctx, visit)
}

// awaitAnswer waits until the conversation has the answer of a turn that has just ended.
func (cs Conversations) awaitAnswer(ctx context.Context) error {
	turn := cs.conn.Box.Turn
	// A long answer is clipped in its middle, and its blocks may be entries of their own.
	const compared = 100
	answer := strings.TrimSpace(turn.Result)
	end := answer[max(strings.LastIndexByte(answer, '\n')+1, len(answer)-compared):]
	for turn.State == guestapi.Finished && end != "" && time.Since(turn.Since) < transcriptLag {
		written := false
		err := cs.readTranscript(ctx, func(entry agent.Entry) {
			if entry.Role == "agent" {
				written = strings.HasSuffix(strings.TrimSpace(entry.Text), end)
			}
		})
		if err != nil || written {
			return err
		}
		time.Sleep(transcriptPause)
	}
	return nil
}

func (cs Conversations) readTranscript(ctx context.Context, visit func(agent.Entry)) error {
	if cs.conn.Box.Agent == nil {
		return errors.New("no agent has run in box " + cs.conn.Box.Name)
	}
	run, err := cs.conn.Agent().lastRun(ctx)
	switch {
	case err != nil:
		return err
	case run.Agent.Conversations == nil:
		return errors.New("agentbox cannot read the conversations of " + run.Agent.Name)
	case run.Conversation.ID == "":
		return nil
	}
	parcel, err := fork.Fetch(ctx, cs.conn.Client, fork.Found{Agent: run.Agent, Conversation: run.Conversation})
	if err != nil {
		return err
	}
	defer parcel.Close()
	return parcel.Read(ctx, visit)
}
