package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

type rolloutRecord struct {
	Timestamp string          `json:"timestamp"`
	Ordinal   int             `json:"ordinal"`
	Type      string          `json:"type"`
	Payload   any             `json:"payload"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
}

// rewriteRollout writes a new conversation in dir that needs no parent. It has the messages and tool calls of chain.
// It has none of the settings and permissions that resuming would restore, except for plan if that is set.
func rewriteRollout(chain []rollout, dir string, plan object) (c Conversation, err error) {
	now := time.Now()
	id, err := uuid.NewV7()
	if err != nil {
		return c, err
	}
	c = Conversation{ID: id.String(), Updated: now, PlanMode: plan != nil}
	return c, createPrivate(rolloutPath("rollout-"+now.Format("2006-01-02T15-04-05")+"-"+c.ID+".jsonl"), func(file io.Writer) error {
		out := bufio.NewWriter(file)
		ordinal := 0
		timestamp := now.UTC().Format("2006-01-02T15:04:05.000Z")
		write := func(record rolloutRecord) error {
			record.Ordinal = ordinal
			record.Timestamp = cmp.Or(record.Timestamp, timestamp)
			ordinal++
			return json.NewEncoder(out).Encode(record)
		}
		last := chain[len(chain)-1].meta
		err := write(rolloutRecord{Type: "session_meta", Payload: object{
			"id": c.ID, "session_id": c.ID, "timestamp": timestamp, "cwd": dir, "originator": "agentbox", "source": "cli",
			"cli_version": last.Version, "history_mode": cmp.Or(last.Mode, "legacy"),
		}})
		for _, r := range chain {
			err = errors.Join(err, r.eachLine(func(line []byte) error {
				line = bytes.ReplaceAll(line, []byte(`"thread_id":"`+r.meta.ID), []byte(`"thread_id":"`+c.ID))
				if record, ok := historyRecord(line); ok {
					return write(record)
				}
				return nil
			}))
		}
		if plan != nil {
			applied := object{"type": "thread_settings_applied", "thread_id": c.ID, "thread_settings": plan}
			err = errors.Join(err, write(rolloutRecord{Type: "event_msg", Payload: applied}))
		}
		return errors.Join(err, out.Flush())
	})
}

// historyEvents are those from which Codex shows a conversation's turns.
var historyEvents = []string{
	"task_started", "task_complete", "turn_aborted", "item_completed", "user_message", "agent_message",
	"agent_reasoning", "context_compacted", "thread_rolled_back", "token_count",
}

// historyRecord decodes a line, if it is a message or a tool call.
func historyRecord(line []byte) (record rolloutRecord, ok bool) {
	// The line is decoded and encoded again, so that Codex reads the same type that is checked here.
	var payload map[string]json.RawMessage
	record.Payload = &payload
	if json.Unmarshal(line, &record) != nil {
		return record, false
	}
	event := strings.Trim(string(payload["type"]), `"`)
	return record, record.Type == "response_item" || record.Type == "compacted" || record.Type == "event_msg" && slices.Contains(historyEvents, event)
}
