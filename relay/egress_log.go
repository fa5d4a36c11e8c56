package relay

import (
	"sync"
	"time"
)

const (
	// foldFor is how long a decision stands for its repeats.
	foldFor = time.Minute
	// maxFolded bounds the decisions that are remembered for one box.
	maxFolded = 1024
)

// trafficLog records the proxy's decisions, and leaves out repeats: one install makes thousands.
type trafficLog struct {
	record func(target, outcome, reason string)
	mu     sync.Mutex
	last   map[[2]string]time.Time
}

func newTrafficLog(record func(target, outcome, reason string)) *trafficLog {
	return &trafficLog{record: record, last: map[[2]string]time.Time{}}
}

func (l *trafficLog) add(target, outcome, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	decision := [2]string{target, outcome}
	if time.Since(l.last[decision]) < foldFor {
		return
	}
	if len(l.last) >= maxFolded {
		clear(l.last)
	}
	l.last[decision] = time.Now()
	l.record(target, outcome, reason)
}
