package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// silenceTime is how long the terminal must have sent nothing before its input counts as the user's answer.
const silenceTime = 300 * time.Millisecond

// errBack means that the user wants the box's screen again.
var errBack = errors.New("the user went back to the box")

// approvalScreen draws the approval pages, and reads the keys that the user presses on them.
type approvalScreen struct {
	in     *os.File
	out    io.Writer
	prefix Prefix

	decoder     decoder
	unread      []stroke
	afterPrefix bool
	// ignoreUntil is the time until which input is ignored, because it closely follows something that was not a key.
	ignoreUntil time.Time
	drawn       string
}

// draw shows p, unless the screen already does.
func (a *approvalScreen) draw(p *page) error {
	frame := p.render(size(a.in))
	if frame == a.drawn {
		return nil
	}
	a.drawn = frame
	_, err := io.WriteString(a.out, frame)
	return err
}

// awaitSilence shows a line and discards input until there is a pause, so that earlier input does not count on the next page.
func (a *approvalScreen) awaitSilence(ctx context.Context, line string) error {
	if err := a.draw(&page{heading: "agentbox", body: []string{"", line}}); err != nil {
		return err
	}
	a.ignoreUntil = time.Now().Add(silenceTime)
	for {
		switch s, err := a.next(ctx); {
		case err != nil:
			return err
		case s != 0:
			a.ignoreUntil = time.Now().Add(silenceTime)
		case time.Now().After(a.ignoreUntil):
			return nil
		}
	}
}

// next returns a stroke, or zero if none comes soon. Input just after notAKey is notAKey too, since a reply or a paste
// can contain a false terminator. Ctrl+C returns errBack, and the prefix followed by d returns errDetached.
func (a *approvalScreen) next(ctx context.Context) (stroke, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if len(a.unread) == 0 {
		input, err := readInput(ctx, a.in, pollInterval, make([]byte, 4<<10))
		if len(input) > 0 {
			a.unread = a.decoder.feed(input)
		} else {
			a.unread = a.decoder.pause()
		}
		if err != nil || len(a.unread) == 0 {
			return 0, err
		}
	}
	s := a.unread[0]
	afterPrefix := a.afterPrefix
	a.unread = a.unread[1:]
	a.afterPrefix = false
	switch {
	case s == interrupt:
		return 0, errBack
	case s == notAKey || s == 0 || time.Now().Before(a.ignoreUntil):
		a.ignoreUntil = time.Now().Add(silenceTime)
		return notAKey, nil
	case afterPrefix && s == stroke(detach):
		return 0, errDetached
	}
	a.afterPrefix = s == stroke(a.prefix)
	return s, nil
}
