package relay

import (
	"fmt"
	"log/slog"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// maxEventText bounds each text of an event.
const maxEventText = 2000

// record adds an event to one of the box's logs.
func (c *connection) record(log store.Log, kind, action, outcome, reason string) {
	clean := func(s string) string { return fmt.Sprintf("%.*s", maxEventText, git.StripCredentials(s)) }
	event := store.Event{Time: time.Now(), Box: c.id, Name: c.name, Kind: kind, Action: clean(action), Outcome: outcome, Reason: clean(reason)}
	if err := c.Store.Append(log, event); err != nil {
		slog.Warn("write the audit log", "box", c.id, "error", err)
	}
}

// recordResult adds how an action ended.
func (c *connection) recordResult(kind, action string, err error) {
	if err != nil {
		c.record(store.Actions, kind, action, "failed", err.Error())
	} else {
		c.record(store.Actions, kind, action, "done", "")
	}
}
