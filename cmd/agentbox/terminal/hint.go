package terminal

import (
	"agentbox/internal/wait"
	"context"
	"fmt"
	"time"
)

const (
	// hintInterval is how soon the hint appears, and how soon it is back after the box has drawn over it.
	hintInterval = 200 * time.Millisecond
	// maxHintDelays is how many intervals the hint waits for the box to finish an escape sequence, before it interrupts it.
	maxHintDelays = 3
)

// showHint draws a line over the top of the box's screen while questions wait, and rings the bell for each new one.
// When none is left it asks the box to redraw, since only the box knows what the line covered.
func (a *attachment) showHint(ctx context.Context, display *screen, redraw wait.Signal) {
	var shown, ring string
	delays := 0
	for wait.Sleep(ctx, hintInterval) == nil {
		if a.waiting.takeArrived() {
			ring = string(rune(bell))
		}
		count := len(a.waiting.list())
		if count == 0 {
			if shown != "" {
				redraw.Send()
			}
			shown = ""
			ring = ""
			continue
		}
		columns, _ := size(a.In)
		line := ring + saveCursor + csi + "H" + resetCharset + bar(hintText(count, a.Prefix), columns) + restoreCursor
		if line == shown && !display.drawnOver() {
			continue
		}
		delays++
		if display.overlay(line, delays > maxHintDelays) {
			shown = line
			ring = ""
			delays = 0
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
