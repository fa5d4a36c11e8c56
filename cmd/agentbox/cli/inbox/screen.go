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

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// armDelay is how long a row is on the screen before a key acts on it, so that a key meant for the previous row does nothing.
const armDelay = 400 * time.Millisecond

// Screen is the inbox on a terminal.
type Screen struct {
	App     *app.App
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
	m := &model{Screen: s, ctx: ctx, reply: textinput.New(), busy: map[string]bool{}, diffState: work.Unseen}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(s.In), tea.WithOutput(s.Out), tea.WithoutSignalHandler())
	watching.Go(func() {
		err := s.App.Tasks.Watch(watch, func() (bool, error) {
			program.Send(m.loadReports())
			return false, nil
		})
		if watch.Err() == nil {
			program.Send(resultMsg{err: err})
		}
	})
	if _, err := program.Run(); err != nil || m.attach == nil {
		return b, false, cmp.Or(context.Cause(ctx), err)
	}
	return *m.attach, true, nil
}

// The messages that the model handles, besides keys.
type (
	reportsMsg struct {
		at      time.Time
		reports []queue.Report
		err     error
	}
	// armedMsg means that a row has been on the screen for armDelay.
	armedMsg subject
	diffMsg  struct {
		subject
		diff, state string
		err         error
	}
	resultMsg struct {
		row    queue.Report
		result app.Result
		err    error
	}
)

// subject identifies one question or result of a box. The box's next one is another subject.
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
	loadedAt        time.Time
	// busy holds the boxes that an action is running for.
	busy     map[string]bool
	quitting bool
	attach   *store.Box

	shown subject
	armed bool
	diff  []string
	// diffState identifies the changes in diff. A merge fails if the box has changed since.
	diffState string
	scroll    int

	// asking is the prompt on the last line. about is its row, which stays the same even if the list changes.
	asking   question
	about    queue.Report
	conflict *work.Conflict
	reply    textinput.Model
}

type question int

const (
	askNothing question = iota
	askReply
	askReason
	askDestroy
	askSendBack
)

func (m *model) Init() tea.Cmd { return nil }

func (m *model) loadReports() tea.Msg {
	at := time.Now()
	reports, err := m.App.Tasks.Reports(m.ctx, queue.All)
	return reportsMsg{at: at, reports: reports, err: err}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case reportsMsg:
		m.setRows(msg)
	case armedMsg:
		if r, ok := m.row(); ok && subject(msg) == m.shown {
			m.armed = true
			cmd = m.loadDiff(r)
		}
	case diffMsg:
		if msg.subject == m.shown {
			m.showDiff(msg)
		}
	case resultMsg:
		cmd = m.finish(msg)
	default:
		m.reply, cmd = m.reply.Update(msg)
	}
	return m, tea.Batch(cmd, m.resetDetail())
}

// setRows keeps the selection on its box, or on the row that moves up into its place.
func (m *model) setRows(l reportsMsg) {
	if l.err != nil {
		m.Notice = l.err.Error()
	}
	if l.err != nil || l.at.Before(m.loadedAt) {
		return
	}
	index := max(0, m.selectedIndex())
	m.rows = nil
	m.working = 0
	m.queued = 0
	m.loadedAt = l.at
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
	if m.selectedIndex() < 0 {
		m.selectAt(index)
	}
}

func (m *model) selectedIndex() int {
	return slices.IndexFunc(m.rows, func(r queue.Report) bool { return r.ID == m.selected })
}

func (m *model) selectAt(index int) {
	if len(m.rows) > 0 {
		m.selected = m.rows[min(max(index, 0), len(m.rows)-1)].ID
	}
}

func (m *model) row() (queue.Report, bool) {
	if i := m.selectedIndex(); i >= 0 {
		return m.rows[i], true
	}
	return queue.Report{}, false
}

// resetDetail clears the right-hand side if the selected subject has changed.
func (m *model) resetDetail() tea.Cmd {
	r, _ := m.row()
	now := subjectOf(r)
	if now == m.shown {
		return nil
	}
	m.shown = now
	m.armed = false
	m.diff = nil
	m.scroll = 0
	m.diffState = work.Unseen
	return tea.Tick(armDelay, func(time.Time) tea.Msg { return armedMsg(now) })
}

func (m *model) loadDiff(r queue.Report) tea.Cmd {
	return func() tea.Msg {
		// Read the record again, because a merge that was refused may have started the box.
		current, err := m.App.Tasks.Report(m.ctx, r.Box)
		if err != nil {
			return diffMsg{subject: subjectOf(r), err: err}
		}
		diff, state, err := m.App.Work.Diff(m.ctx, current.Box, false)
		return diffMsg{subject: subjectOf(r), diff: diff, state: state, err: err}
	}
}

func (m *model) showDiff(d diffMsg) {
	m.diff = diffLines(d.diff, d.err)
	m.diffState = d.state
	if d.err != nil {
		m.diffState = work.Unseen
	}
}

func (m *model) finish(a resultMsg) tea.Cmd {
	delete(m.busy, a.row.ID)
	m.Notice = a.result.String()
	if conflict, ok := errors.AsType[*work.Conflict](a.err); ok && m.asking == askNothing {
		m.asking = askSendBack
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
		m.diffState = work.Unseen
		return tea.Batch(m.loadReports, m.loadDiff(a.row))
	}
	return m.loadReports
}
