package wait

import (
	"sync"
	"time"
)

// Usage counts the open uses of something, such as streams, to tell since when it has been idle.
// It is safe for concurrent use.
type Usage struct {
	mu      sync.Mutex
	open    int
	changed time.Time
}

// Add adds n to the open uses. With zero, it only marks this moment as a use.
func (u *Usage) Add(n int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.open += n
	u.changed = time.Now()
}

// LastUsed returns the time of the last Add, or the present time while a use is open.
func (u *Usage) LastUsed() time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.open > 0 {
		return time.Now()
	}
	return u.changed
}
