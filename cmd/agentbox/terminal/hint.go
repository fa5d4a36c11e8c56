package terminal

import (
	"context"
	"fmt"
	"time"
)

const (
	// hintInterval is how soon the hint appears, and how soon it is back after the box has drawn over it.
	hintInterval = 200 * time.Millisecond
	// hintPatience is how many intervals the box has to finish a sequence, before the hint breaks into it.
	hintPatience = 3
)

// hint keeps a line over the top of the box's screen while questions wait, and rings for each new one.
// When none is left it marks the screen stale, since only the box knows what the line covered.
func (s *seat) hint(ctx context.Context, display *screen, stale chan<- struct{}) {
	ticker := time.NewTicker(hintInterval)
	defer ticker.Stop()
	var shown, ring string
	for putOff := 0; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if s.inbox.takeNews() {
			ring = string(rune(bell))
		}
		count := len(s.inbox.list())
		if count == 0 {
			if shown != "" && len(stale) == 0 {
				stale <- struct{}{}
			}
			shown = ""
			ring = ""
			continue
		}
		columns, _ := size(s.In)
		line := ring + saveCursor + csi + "H" + resetCharset + bar(hintText(count, s.Prefix), columns) + restoreCursor
		if line == shown && !display.drawnOver() {
			continue
		}
		putOff++
		if display.overlay(line, putOff > hintPatience) {
			shown = line
			ring = ""
			putOff = 0
		}
	}
}

func hintText(count int, prefix Prefix) string {
	how := prefix.String() + " a"
	if prefix == 0 {
		how = "`agentbox approvals`"
	}
	if count == 1 {
		return fmt.Sprintf("agentbox: a question is waiting. %s shows it.", how)
	}
	return fmt.Sprintf("agentbox: %d questions are waiting. %s shows them.", count, how)
}
