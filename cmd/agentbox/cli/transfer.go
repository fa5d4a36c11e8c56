package cli

import (
	"fmt"
	"time"

	"agentbox/internal/text"
)

// transfer shows how far a teleport has come, once it has taken long enough to wonder.
type transfer struct {
	con   *console
	next  time.Time
	drawn bool
}

func (t *transfer) report(sent, total int64) {
	now := time.Now()
	if t.next.IsZero() {
		t.next = now.Add(time.Second)
	}
	if now.Before(t.next) {
		return
	}
	line := "Sending the checkout: " + text.Bytes(sent)
	if total > 0 {
		line += " of " + text.Bytes(total)
	}
	t.drawn = isTerminal(t.con.err)
	if t.drawn {
		fmt.Fprint(t.con.err, "\r", line, "\x1b[K")
		t.next = now.Add(100 * time.Millisecond)
	} else {
		t.con.say("%s", line)
		t.next = now.Add(5 * time.Second)
	}
}

func (t *transfer) clear() {
	if t.drawn {
		fmt.Fprint(t.con.err, "\r\x1b[K")
	}
}
