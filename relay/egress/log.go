package egress

import (
	"sync"
	"time"
)

const (
	// repeatWindow is how long repeats of a logged decision are skipped.
	repeatWindow = time.Minute
	// maxRemembered limits the decisions that are remembered for one box.
	maxRemembered = 1024
)

// trafficLog logs the proxy's decisions. It skips repeats, because one package install makes thousands of requests.
type trafficLog struct {
	record func(target, outcome, reason string)
	mu     sync.Mutex
	last   map[[2]string]time.Time
}

func (l *trafficLog) add(target, outcome, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	decision := [2]string{target, outcome}
	if time.Since(l.last[decision]) < repeatWindow {
		return
	}
	if len(l.last) >= maxRemembered {
		clear(l.last)
	}
	l.last[decision] = time.Now()
	l.record(target, outcome, reason)
}
