package queue

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/relay"
)

// State is where a box's agent stands.
type State = guestapi.TurnState

// The states of an agent. Queued is one that has something to do and waits for a slot.
const (
	Queued   State = "queued"
	Idle           = guestapi.Idle
	Working        = guestapi.Working
	NeedsYou       = guestapi.NeedsYou
	Done           = guestapi.Finished
	Failed         = guestapi.Broken
)

// States lists them all.
var States = []State{Queued, Idle, Working, NeedsYou, Done, Failed}

// Report is what the queue and the inbox say of a box. Its JSON keys are a promise. Its texts are the box's, and untrusted.
type Report struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	State    State  `json:"state"`
	Priority string `json:"priority"`
	Title    string `json:"title"`
	Result   string `json:"result"`
	Question string `json:"question"`
	// Approvable is set if a plain yes answers it. Approval is the id of the relay's question, if it is one.
	Approvable bool      `json:"approvable"`
	Approval   string    `json:"approval,omitempty"`
	Since      time.Time `json:"since"`
	// Messages counts those that the agent is still to be given.
	Messages int    `json:"messages"`
	Agent    string `json:"agent"`
	// Machine is the state of the box's, as it is on record.
	Machine  provider.State `json:"machine"`
	Provider string         `json:"provider"`
	Project  string         `json:"project"`
	Branch   string         `json:"branch"`
	Created  time.Time      `json:"created"`
	Started  time.Time      `json:"started,omitzero"`

	// Box is the record that it was made from.
	Box store.Box `json:"-"`
}

// Settled is true once nothing more will happen without the user.
func (r Report) Settled() bool { return r.State != Queued && r.State != Working }

// Summary is one line: the question, or else the start of the result.
func (r Report) Summary() string { return firstLine(cmp.Or(r.Question, r.Result)) }

// Said is the question and the result together, with the question first unless the result ends in it.
func (r Report) Said() string {
	if strings.HasSuffix(r.Result, r.Question) {
		return r.Result
	}
	return strings.TrimSpace(r.Question + "\n\n" + r.Result)
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	if runes := []rune(strings.TrimSpace(line)); len(runes) > 100 {
		return string(runes[:99]) + "…"
	}
	return strings.TrimSpace(line)
}

// due reports whether the first message in a box's outbox waits for nothing but a slot.
// A follow-up that was sent before a question or a failure does not answer it.
func due(b store.Box) bool {
	if len(b.Outbox) == 0 || b.Halt != nil || b.State == store.Creating {
		return false
	}
	switch next := b.Outbox[0]; b.Turn.State {
	case Working:
		return next.Loop
	case NeedsYou, Failed:
		return next.Loop || next.Answers
	}
	return true
}

// attended reports whether a process is delivering to the box, running its loop or restarting it.
// It returns a record that is no older than that answer.
func (f Queue) attended(b store.Box) (store.Box, bool) {
	// Across a restart, a turn fails for a moment before it is carried on.
	broken := b.State == provider.Running && b.Turn.State == Failed
	if len(b.Outbox) == 0 && (b.Loop == nil || !b.Loop.Open) && !broken {
		return b, false
	}
	busy := f.Store.Busy(b.ID, store.Work) || broken && f.Store.Busy(b.ID, store.Restart)
	if now, err := f.Store.Get(b.ID); err == nil {
		b = now
	}
	return b, busy
}

func (f Queue) report(b store.Box, questions []relay.Question) Report {
	b, attended := f.attended(b)
	r := describe(b, attended)
	if i := slices.IndexFunc(questions, func(q relay.Question) bool { return q.Box == b.ID }); i >= 0 {
		q := questions[i]
		r.State = NeedsYou
		r.Approvable = true
		r.Approval = q.ID
		r.Since = q.Asked
		r.Question = strings.Join(append([]string{"May it " + q.Title + "?"}, q.Details...), "\n")
	}
	return r
}

func describe(b store.Box, attended bool) Report {
	r := Report{
		ID: b.ID, Name: b.Name, Priority: priorityOf(b), Since: since(b), Messages: len(b.Outbox),
		Machine: b.State, Provider: box.JoinProvider(b.Provider, b.Place), Project: b.Project, Branch: b.Branch(), Created: b.Created, Box: b,
	}
	if b.Agent != nil {
		r.Agent = b.Agent.Name
	}
	if b.Task != nil {
		r.Title = b.Task.Title
		r.Started = b.Task.Started
	} else if b.Loop != nil {
		r.Title = b.Loop.Title
	}
	switch {
	case b.Halt != nil && b.Halt.Kind == store.Undelivered:
		r.State = Failed
		r.Result = b.Halt.Why
		r.Approvable = true
	case b.Halt != nil:
		r.State = NeedsYou
		r.Question = b.Halt.Why + " May it go on?"
		r.Approvable = true
	case attended, b.State == store.Creating && b.Task != nil:
		r.State = Working
	case due(b):
		r.State = Queued
	case b.Loop != nil && b.Loop.Open:
		r.State = Failed
		r.Result = "Its loop was interrupted."
		r.Approvable = true
	default:
		r.State = cmp.Or(b.Turn.State, Idle)
		r.Result = b.Turn.Result
		r.Question = b.Turn.Question
		r.Approvable = b.Turn.Dialog == guestapi.PermissionDialog || r.State == Failed && b.Loop != nil && !b.Loop.Complete
		if r.State == Done {
			r.Question = closingQuestion(r.Result)
		}
	}
	return r
}

// closingQuestion is the last sentence of an answer, if it asks something.
func closingQuestion(answer string) string {
	if !strings.HasSuffix(answer, "?") {
		return ""
	}
	return strings.TrimSpace(answer[1+max(strings.LastIndex(answer, "\n"), strings.LastIndex(answer, ". "), strings.LastIndex(answer, "! ")):])
}

// Report describes one box as it is now.
func (f Queue) Report(ctx context.Context, b store.Box) (Report, error) {
	b, err := f.get(b)
	if err != nil {
		return Report{}, err
	}
	questions, err := f.Relay.Questions(ctx, b.ID)
	return f.report(b, questions), err
}

// Reports describes the boxes that keep accepts, in order. A record that cannot be read is left for `ls` to name.
func (f Queue) Reports(ctx context.Context, keep func(Report) bool) ([]Report, error) {
	settings, err := f.Settings()
	if err != nil {
		return nil, err
	}
	questions, err := f.Relay.Questions(ctx, "")
	if err != nil {
		return nil, err
	}
	dir, _ := os.Getwd() // A folder that has been removed is in no project.
	boxes, _ := f.List(ctx, dir)
	sortBoxes(boxes, settings.RankedProjects)
	reports := make([]Report, 0, len(boxes))
	for _, b := range boxes {
		if r := f.report(b, questions); keep(r) {
			reports = append(reports, r)
		}
	}
	return reports, nil
}

// All keeps every report.
func All(Report) bool { return true }

// Attend is Reports for the user's own command, which also lets work go on that has been waiting for one.
func (f Queue) Attend(ctx context.Context, keep func(Report) bool) ([]Report, error) {
	var boxes []store.Box
	reports, err := f.Reports(ctx, func(r Report) bool {
		if !r.Settled() {
			boxes = append(boxes, r.Box)
		}
		return keep(r)
	})
	if err != nil {
		return nil, err
	}
	return reports, f.Resume(ctx, boxes)
}

// Await returns a box's report once reached accepts it.
func (f Queue) Await(ctx context.Context, b store.Box, reached func(Report) bool) (r Report, err error) {
	if err := f.Resume(ctx, []store.Box{b}); err != nil {
		return r, err
	}
	err = f.Watch(ctx, func() (bool, error) {
		now, err := f.Report(ctx, b)
		if err != nil {
			return false, err
		}
		r = now
		return reached(r), nil
	})
	return r, err
}
