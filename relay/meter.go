package relay

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"agentbox/internal/store"
	"agentbox/schema"
)

// minRepeats is the shortest run of identical calls for which the settings are consulted.
const minRepeats = 2

// meter counts one box's model calls, and stops them where the user has drawn a line.
type meter struct {
	state store.Store
	box   func() (store.Box, error)

	mu    sync.Mutex
	usage store.Usage
	// open is the tokens of calls that have not ended. An agent may call again before its last answer is closed.
	open    int64
	last    [sha256.Size]byte
	repeats int
}

func newMeter(state store.Store, box store.Box) *meter {
	usage, err := state.Usage(box.ID)
	if err != nil {
		slog.Warn("the count of tokens starts again", "box", box.ID, "error", err)
	}
	usage.Box, usage.Name, usage.Project = box.ID, box.Name, box.Project
	return &meter{state: state, box: state.Follow(box.ID), usage: usage}
}

// admit says why the box may make no more calls, if so, and puts it in the inbox.
func (m *meter) admit(ctx context.Context) error {
	box, err := m.box()
	if err != nil {
		return err
	}
	halt := box.Halt
	if halt == nil || halt.Kind == store.Undelivered {
		if halt = m.judge(box); halt == nil {
			return nil
		}
		if _, err := m.state.Update(ctx, box.ID, func(box *store.Box) { box.Halt = halt }); err != nil {
			slog.Warn("record a halt", "box", box.ID, "error", err)
		}
	}
	return fmt.Errorf("model calls are stopped. %s", halt.Why)
}

func (m *meter) judge(box store.Box) *store.Halt {
	m.mu.Lock()
	defer m.mu.Unlock()
	if used := m.usage.Total() + m.open; box.Budget > 0 && used >= box.Budget {
		return &store.Halt{Kind: store.OverBudget, Since: time.Now(), Why: fmt.Sprintf("It has used %d tokens of its budget of %d.", used, box.Budget)}
	}
	if m.repeats < minRepeats {
		return nil
	}
	settings, err := schema.LoadSettings(m.state.Path(), box.Project, nil)
	if err != nil {
		settings = schema.BuiltIn()
	}
	if settings.MaxRepeats == 0 || m.repeats < settings.MaxRepeats {
		return nil
	}
	halt := &store.Halt{Kind: store.Repeating, Since: time.Now(), Why: fmt.Sprintf("It has sent the same request %d times in a row.", m.repeats)}
	m.repeats = 0
	return halt
}

// count notes tokens of a call that is still open.
func (m *meter) count(tokens int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open += tokens
}

// close records a call that the model has answered in whole or in part. Only a whole one can be a repeat, since the rest are retried.
func (m *meter) close(t *tally, request [sha256.Size]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t.whole && request == m.last {
		m.repeats++
	} else if t.whole {
		m.last, m.repeats = request, 1
	}
	if m.open -= t.tokens.Total(); t.tokens.Total() == 0 {
		return
	}
	m.usage.Add(time.Now(), t.model, t.tokens)
	if err := m.state.PutUsage(m.usage); err != nil {
		slog.Warn("record tokens", "box", m.usage.Box, "error", err)
	}
}
