package relay

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"agentbox/internal/store"
	"agentbox/schema"
)

// minRepeats is the shortest run of identical calls for which the settings are consulted.
const minRepeats = 2

// meters holds one for each box, so that a link that drops takes no count with it.
type meters struct {
	mu    sync.Mutex
	byBox map[string]*meter
}

func (m *meters) of(state store.Store, box store.Box) *meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byBox == nil {
		m.byBox = map[string]*meter{}
	}
	if m.byBox[box.ID] == nil {
		m.byBox[box.ID] = newMeter(state, box)
	}
	return m.byBox[box.ID]
}

func (m *meters) forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byBox, id)
}

// meter counts one box's model calls, and stops them at the user's limits.
type meter struct {
	state store.Store
	box   func() (store.Box, error)
	// memory bounds the bytes of the box's open calls.
	memory *semaphore.Weighted

	mu    sync.Mutex
	usage store.Usage
	open  map[*modelCall]bool
	// ended is closed and replaced when an open call ends.
	ended   chan struct{}
	last    [sha256.Size]byte
	repeats int
}

func newMeter(state store.Store, box store.Box) *meter {
	usage, err := state.Usage(box.ID)
	if err != nil {
		slog.Warn("the count of tokens starts again", "box", box.ID, "error", err)
	}
	usage.Box = box.ID
	return &meter{
		state: state, box: state.Follow(box.ID), memory: semaphore.NewWeighted(maxModelMemory),
		usage: usage, open: map[*modelCall]bool{}, ended: make(chan struct{}),
	}
}

// admit says why the box may make no more calls, if so, and puts it in the inbox. A call waits while
// those that are open could reach a limit. One that is admitted must be closed.
func (m *meter) admit(ctx context.Context, call *modelCall) error {
	for {
		ended, err := m.tryAdmit(ctx, call)
		if ended == nil {
			return err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tryAdmit returns a channel if the call has to wait.
func (m *meter) tryAdmit(ctx context.Context, call *modelCall) (<-chan struct{}, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	box, err := m.box()
	if err != nil {
		return nil, err
	}
	m.usage.Name = box.Name
	m.usage.Project = box.Project
	if box.Halt != nil && box.Halt.Kind != store.Undelivered {
		return nil, stopped(box.Halt)
	}
	halt, wait := m.judge(box, call)
	if wait {
		return m.ended, nil
	}
	if halt == nil {
		m.open[call] = true
		return nil, nil
	}
	// A box that hangs up at once is stopped all the same.
	if _, err := m.state.Update(context.WithoutCancel(ctx), box.ID, func(box *store.Box) { box.Halt = halt }); err != nil {
		slog.Warn("record a halt", "box", box.ID, "error", err)
	}
	return nil, stopped(halt)
}

func stopped(halt *store.Halt) error { return fmt.Errorf("model calls are stopped. %s", halt.Why) }

func (m *meter) judge(box store.Box, call *modelCall) (halt *store.Halt, wait bool) {
	used := m.usage.Total()
	if box.Budget > 0 && used >= box.Budget {
		return &store.Halt{Kind: store.OverBudget, Since: time.Now(), Why: fmt.Sprintf("It has used %d tokens of its budget of %d.", used, box.Budget)}, false
	}
	reserved, same := m.underWay(call)
	if call.digest == m.last {
		same += m.repeats
	}
	if max(same, m.repeats) >= minRepeats {
		limit := m.maxRepeats(box)
		if limit > 0 && m.repeats >= limit {
			halt = &store.Halt{Kind: store.Repeating, Since: time.Now(), Why: fmt.Sprintf("It has sent the same request %d times in a row.", m.repeats)}
			m.repeats = 0
			return halt, false
		}
		wait = limit > 0 && same >= limit
	}
	return nil, !call.free && (wait || box.Budget > 0 && used+reserved >= box.Budget)
}

// underWay returns the most tokens that the open calls may come to, and how many of them are the same as call.
func (m *meter) underWay(call *modelCall) (reserved int64, same int) {
	for other := range m.open {
		if other.free {
			continue
		}
		reserved += other.input + other.outputLimit
		if other.digest == call.digest {
			same++
		}
	}
	return reserved, same
}

func (m *meter) maxRepeats(box store.Box) int {
	settings, err := schema.LoadSettings(m.state.Path(), box.Project, nil)
	if err != nil {
		settings = schema.BuiltIn()
	}
	return settings.MaxRepeats
}

// close records a call that has ended. One that counts as nothing is no repeat either, so an agent may retry through an outage.
func (m *meter) close(call *modelCall, t *tally) {
	model, tokens := t.result(call)
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.open, call)
	close(m.ended)
	m.ended = make(chan struct{})
	if tokens.Total() == 0 {
		return
	}
	if call.digest != m.last {
		m.last = call.digest
		m.repeats = 0
	}
	m.repeats++
	m.usage.Add(time.Now(), model, tokens)
	if err := m.state.PutUsage(m.usage); err != nil {
		slog.Warn("record tokens", "box", m.usage.Box, "error", err)
	}
}
