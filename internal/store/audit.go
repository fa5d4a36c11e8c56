package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/internal/ondisk"
)

// maxLogFile is the size at which a log starts a new file. The one before is kept, and no older one.
const maxLogFile = 4 << 20

// AuditEvent is one thing that the relay did, or refused to do, for a box. It holds no secret.
type AuditEvent struct {
	Time time.Time `json:"time"`
	Box  string    `json:"box"`
	Name string    `json:"name"`
	// Kind is a word such as push, fetch, gh, model or network.
	Kind   string `json:"kind"`
	Action string `json:"action"`
	// Outcome is a decision (allowed, asked, approved, denied, refused) or a result (done, failed, unknown).
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

// Log is one of a box's logs. They are separate so that heavy traffic cannot rotate a decision out of the log.
type Log string

// The logs, which outlive their box.
const (
	Actions Log = "actions"
	Traffic Log = "traffic"
)

// AuditLog holds what the relay did for each box.
type AuditLog struct{ folder }

// Append adds an event to one of its box's logs.
func (s AuditLog) Append(log Log, event AuditEvent) error {
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	dir, err := s.Dir("audit")
	if err != nil {
		return err
	}
	name := filepath.Join(dir, event.Box+"."+string(log)+".jsonl")
	if isFull(name) {
		if err := rotate(name); err != nil {
			return err
		}
	}
	return ondisk.Append(name, append(line, '\n'))
}

func isFull(log string) bool {
	info, err := os.Stat(log)
	return err == nil && info.Size() > maxLogFile
}

// rotate takes a lock, because the relay and a command may both find a log full, and a second rename would delete it.
func rotate(log string) error {
	unlock, err := lock(context.Background(), filepath.Join(filepath.Dir(log), "rotate.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if !isFull(log) {
		return nil
	}
	return os.Rename(log, log+".old")
}

// Read reads the given logs of a box, or of all boxes if id is empty, oldest first.
func (s AuditLog) Read(id string, logs ...Log) (events []AuditEvent, err error) {
	entries, err := os.ReadDir(s.Path("audit"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// In reverse order of names, a rotated file comes before the current one.
	for _, entry := range slices.Backward(entries) {
		parts := strings.Split(entry.Name(), ".")
		if len(parts) < 3 || id != "" && parts[0] != id || !slices.Contains(logs, Log(parts[1])) {
			continue
		}
		content, err := os.ReadFile(s.Path("audit", entry.Name()))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(content) {
			// A full disk may have cut a line short.
			if event := (AuditEvent{}); json.Unmarshal(line, &event) == nil {
				events = append(events, event)
			}
		}
	}
	slices.SortStableFunc(events, func(a, b AuditEvent) int { return a.Time.Compare(b.Time) })
	return events, nil
}
