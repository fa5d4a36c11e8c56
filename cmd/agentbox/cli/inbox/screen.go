// Package inbox is the screen on which the user goes through the agents that need them.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"agentbox/app/queue"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// armingPause is how long a row is on the screen before a key acts on it, so that a key meant for the row before cannot.
const armingPause = 400 * time.Millisecond

// Screen is the inbox on a terminal.
type Screen struct {
	Fleet   queue.Fleet
	In, Out *os.File
	// Notice is shown at the start.
	Notice string

	selected string
}

// Run returns when the user quits, or wants to attach to a box.
func (s *Screen) Run(ctx context.Context) (b store.Box, attach bool, err error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watch, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{Screen: s, ctx: ctx, reply: textinput.New(), busy: map[string]bool{}, state: work.Unseen}
	m.reply.CharLimit = guestapi.MaxMessage
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(s.In), tea.WithOutput(s.Out), tea.WithoutSignalHandler())
	watching.Go(func() {
		err := s.Fleet.Watch(watch, func() (bool, error) {
			program.Send(m.look())
			return false, nil
		})
		if watch.Err() == nil {
			program.Send(acted{err: err})
		}
	})
	if _, err := program.Run(); err != nil || m.attach == nil {
		return b, false, cmp.Or(context.Cause(ctx), err)
	}
	return *m.attach, true, nil
}

// What happens, besides keys.
type (
	looked struct {
		at      time.Time
		reports []queue.Report
		err     error
	}
	// rested means that a row has been on the screen for armingPause.
	rested subject
	diffed struct {
		subject
		diff, state string
		err         error
	}
	acted struct {
		row  queue.Report
		said string
		err  error
	}
)

// subject is one thing that a box has come to the user with.
type subject struct {
	id, approval string
	since        int64
}

func subjectOf(r queue.Report) subject {
	return subject{id: r.ID, approval: r.Approval, since: r.Since.UnixNano()}
}

type model struct {
	*Screen
	ctx           context.Context
	width, height int

	rows            []queue.Report
	working, queued int
	lookedAt        time.Time
	// busy holds the boxes that an action is under way for.
	busy     map[string]bool
	quitting bool
	attach   *store.Box

	shown subject
	armed bool
	diff  []string
	// state is what diff is of. A merge acts on that alone.
	state  string
	scroll int

	// asking is the question on the last line, which holds on to its row whatever becomes of the list.
	asking   question
	about    queue.Report
	conflict *work.Conflict
	reply    textinput.Model
}

type question int

const (
	nothing question = iota
	whatReply
	whetherDestroy
	whetherSendBack
)

func (m *model) Init() tea.Cmd { return nil }

func (m *model) look() tea.Msg {
	at := time.Now()
	reports, err := m.Fleet.Reports(m.ctx, queue.All)
	return looked{at: at, reports: reports, err: err}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case looked:
		m.take(msg)
	case rested:
		if r, ok := m.row(); ok && subject(msg) == m.shown {
			m.armed, cmd = true, m.loadDiff(r)
		}
	case diffed:
		if msg.subject == m.shown {
			m.showDiff(msg)
		}
	case acted:
		cmd = m.finish(msg)
	default:
		m.reply, cmd = m.reply.Update(msg)
	}
	return m, tea.Batch(cmd, m.follow())
}

// take keeps the selection on its box, or on the row that moves up into its place.
func (m *model) take(l looked) {
	if l.err != nil {
		m.Notice = l.err.Error()
	}
	if l.err != nil || l.at.Before(m.lookedAt) {
		return
	}
	place := max(0, m.place())
	m.rows = nil
	m.working = 0
	m.queued = 0
	m.lookedAt = l.at
	for _, r := range l.reports {
		switch {
		case queue.InInbox(r):
			m.rows = append(m.rows, r)
		case r.State == queue.Working:
			m.working++
		case r.State == queue.Queued:
			m.queued++
		}
	}
	if m.place() < 0 {
		m.selectAt(place)
	}
}

func (m *model) place() int {
	return slices.IndexFunc(m.rows, func(r queue.Report) bool { return r.ID == m.selected })
}

func (m *model) selectAt(place int) {
	if len(m.rows) > 0 {
		m.selected = m.rows[min(max(place, 0), len(m.rows)-1)].ID
	}
}

func (m *model) row() (queue.Report, bool) {
	if i := m.place(); i >= 0 {
		return m.rows[i], true
	}
	return queue.Report{}, false
}

// follow starts the right-hand side afresh when it has another subject.
func (m *model) follow() tea.Cmd {
	r, _ := m.row()
	now := subjectOf(r)
	if now == m.shown {
		return nil
	}
	m.shown = now
	m.armed = false
	m.diff = nil
	m.scroll = 0
	m.state = work.Unseen
	return tea.Tick(armingPause, func(time.Time) tea.Msg { return rested(now) })
}

func (m *model) loadDiff(r queue.Report) tea.Cmd {
	return func() tea.Msg {
		// A merge that was refused may have woken the box.
		b, err := m.Fleet.Store.Get(r.ID)
		if err != nil {
			return diffed{subject: subjectOf(r), err: err}
		}
		diff, state, err := m.Fleet.Diff(m.ctx, b, false)
		return diffed{subject: subjectOf(r), diff: diff, state: state, err: err}
	}
}

func (m *model) showDiff(d diffed) {
	m.diff = diffLines(d.diff, d.err)
	m.state = d.state
	if d.err != nil {
		m.state = work.Unseen
	}
}

func (m *model) finish(a acted) tea.Cmd {
	delete(m.busy, a.row.ID)
	m.Notice = a.said
	if conflict, ok := errors.AsType[*work.Conflict](a.err); ok && m.asking == nothing {
		m.asking = whetherSendBack
		m.about = a.row
		m.conflict = conflict
		m.selected = a.row.ID
	} else if a.err != nil {
		m.Notice = a.row.Name + ": " + a.err.Error()
	}
	m.quitting = m.quitting && a.err == nil
	if m.quitting && len(m.busy) == 0 {
		return tea.Quit
	} else if a.err != nil {
		m.attach = nil
	}
	// A merge that fails may have committed, or may have found the box in a new state.
	if a.err != nil && subjectOf(a.row) == m.shown {
		m.diff = nil
		m.state = work.Unseen
		return tea.Batch(m.look, m.loadDiff(a.row))
	}
	return m.look
}
