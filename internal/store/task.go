package store

import (
	"os"
	"time"

	"agentbox/internal/guestapi"
)

// Fleet is the part of a box's record from which the queue and the inbox work.
type Fleet struct {
	Task *Task `json:"task,omitempty"`
	// Priority is empty for medium.
	Priority string `json:"priority,omitempty"`
	Turn     Turn   `json:"turn,omitzero"`
	// Outbox holds what the agent is still to be told. A task's prompt is its first message.
	Outbox []Message `json:"outbox,omitempty"`
	// Budget bounds the tokens of the box's model calls, unless it is zero.
	Budget int64 `json:"budget,omitempty"`
	Halt   *Halt `json:"halt,omitempty"`
	Loop   *Loop `json:"loop,omitempty"`
}

// Task marks a box that was made through the queue.
type Task struct {
	Title   string    `json:"title"`
	Started time.Time `json:"started,omitzero"`
	// Delegated is set if an agent filed it.
	Delegated bool `json:"delegated,omitempty"`
	// Cleared takes it off the queue's list.
	Cleared bool `json:"cleared,omitempty"`
}

// Turn is where the box's agent was last known to stand.
type Turn struct {
	guestapi.Turn
	Since time.Time `json:"since"`
	// Seen is set once the user has dealt with it.
	Seen bool `json:"seen,omitempty"`
}

// End notes an end that the box cannot tell of itself.
func (t *Turn) End(state guestapi.TurnState, result string) {
	*t = Turn{Turn: guestapi.Turn{Serial: t.Serial, Message: t.Message, State: state, Result: result}.Clipped(), Since: time.Now()}
}

// Message stands for something that waits to be delivered. Its text is in a MessageBody.
type Message struct {
	ID     string    `json:"id"`
	Queued time.Time `json:"queued"`
	// Answers is set if it was sent in reply to a question or a failure.
	Answers bool `json:"answers,omitempty"`
	// Approves is the serial of the turn whose dialog it says yes to.
	Approves int64 `json:"approves,omitempty"`
	// Loop has the box's loop run instead.
	Loop bool `json:"loop,omitempty"`
}

// MessageBody is the content of a Message.
type MessageBody struct {
	Version int    `json:"version"`
	Text    string `json:"text"`
	// Args are for an agent that has to be started for it.
	Args []string `json:"args,omitempty"`
}

// Halt is why agentbox does nothing more for a box until the user says so.
type Halt struct {
	Kind  HaltKind  `json:"kind"`
	Why   string    `json:"why"`
	Since time.Time `json:"since"`
	// Seen is set once the user has dismissed it.
	Seen bool `json:"seen,omitempty"`
}

// HaltKind is what led to a Halt.
type HaltKind string

// The kinds of Halt. The last two stop model calls.
const (
	Undelivered HaltKind = "undelivered"
	OverBudget  HaltKind = "budget"
	Repeating   HaltKind = "repeats"
)

// Loop marks a box that runs one. Its progress is a document of the box's.
type Loop struct {
	Title string `json:"title"`
	// Open is set from the start of a run until it has come to an end, rather than been interrupted.
	Open bool `json:"open,omitempty"`
	// Complete is set once nothing is left to do.
	Complete bool `json:"complete,omitempty"`
}

// ReadDocument reads one of the files that go with a box's record, and are too large to be in it.
func (s Store) ReadDocument(id, name string, document any) error {
	return readRecord(s.Path("work", id, name+".json"), document)
}

// WriteDocument replaces such a file. Its type has a field for DocumentVersion, under the key "version".
func (s Store) WriteDocument(id, name string, document any) error {
	return writeRecord(s.Path("work", id, name+".json"), document)
}

// RemoveDocument removes one, if it is there.
func (s Store) RemoveDocument(id, name string) error {
	return os.RemoveAll(s.Path("work", id, name+".json"))
}

// DocumentVersion is the format of the documents that this program writes.
const DocumentVersion = formatVersion
