package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

type rolloutRecord struct {
	Timestamp string          `json:"timestamp"`
	Ordinal   int             `json:"ordinal"`
	Type      string          `json:"type"`
	Payload   any             `json:"payload"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
}

// retell writes a new conversation in dir that needs no parent. It has what was said and done in
// chain, and none of the settings and permissions that resuming would restore, but for plan if that is set.
func retell(chain []rollout, dir string, plan object) (c Conversation, err error) {
	now := time.Now()
	random := make([]byte, 10)
	rand.Read(random)
	random[0], random[2] = random[0]&0x0f|0x70, random[2]&0x3f|0x80 // A UUID of version 7.
	c = Conversation{Updated: now, PlanMode: plan != nil}
	c.ID = fmt.Sprintf("%08x-%04x-%x-%x-%x", now.UnixMilli()>>16, now.UnixMilli()&0xffff, random[:2], random[2:4], random[4:])
	return c, createPrivate(rolloutPath("rollout-"+now.Format("2006-01-02T15-04-05")+"-"+c.ID+".jsonl"), func(file io.Writer) error {
		out := bufio.NewWriter(file)
		ordinal := 0
		stamp := now.UTC().Format("2006-01-02T15:04:05.000Z")
		write := func(record rolloutRecord) error {
			record.Ordinal = ordinal
			record.Timestamp = cmp.Or(record.Timestamp, stamp)
			ordinal++
			return json.NewEncoder(out).Encode(record)
		}
		last := chain[len(chain)-1].meta
		err := write(rolloutRecord{Type: "session_meta", Payload: object{
			"id": c.ID, "session_id": c.ID, "timestamp": stamp, "cwd": dir, "originator": "agentbox", "source": "cli",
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
			err = errors.Join(err, write(rolloutRecord{Type: "event_msg", Payload: object{"type": "thread_settings_applied", "thread_id": c.ID, "thread_settings": plan}}))
		}
		return errors.Join(err, out.Flush())
	})
}

// historyEvents are those from which Codex shows a conversation's turns.
var historyEvents = []string{
	"task_started", "task_complete", "turn_aborted", "item_completed", "user_message", "agent_message",
	"agent_reasoning", "context_compacted", "thread_rolled_back", "token_count",
}

// historyRecord decodes a line, if it tells of what was said or done.
func historyRecord(line []byte) (record rolloutRecord, ok bool) {
	// Decoded and written anew, so that Codex cannot read another type in it than is checked here.
	var payload map[string]json.RawMessage
	record.Payload = &payload
	if json.Unmarshal(line, &record) != nil {
		return record, false
	}
	event := strings.Trim(string(payload["type"]), `"`)
	return record, record.Type == "response_item" || record.Type == "compacted" || record.Type == "event_msg" && slices.Contains(historyEvents, event)
}
