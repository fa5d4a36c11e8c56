package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// quietWait is how long the keyboard must have been silent before what comes from it is taken for the user's choice.
const quietWait = 300 * time.Millisecond

// errBack means that the user wants the box's screen again.
var errBack = errors.New("the user went back to the box")

// desk shows pages, and reads the keys that the user presses on them.
type desk struct {
	in     *os.File
	out    io.Writer
	prefix Prefix

	decoder decoder
	unread  []stroke
	armed   bool
	// deafUntil is when the input that followed the last noise will have ended.
	deafUntil time.Time
	drawn     string
}

// draw shows p, unless the screen already does.
func (d *desk) draw(p *page) error {
	frame := p.render(size(d.in))
	if frame == d.drawn {
		return nil
	}
	d.drawn = frame
	_, err := io.WriteString(d.out, frame)
	return err
}

// settle shows a line and discards input until there is a silence, so that nothing older counts on the next page.
func (d *desk) settle(ctx context.Context, line string) error {
	if err := d.draw(&page{heading: "agentbox", body: []string{"", line}}); err != nil {
		return err
	}
	d.deafUntil = time.Now().Add(quietWait)
	for {
		switch s, err := d.next(ctx); {
		case err != nil:
			return err
		case s != 0:
			d.deafUntil = time.Now().Add(quietWait)
		case time.Now().After(d.deafUntil):
			return nil
		}
	}
}

// next returns a stroke, or zero if none comes soon. Whatever follows noise closely is noise too,
// since a reply or a paste may hold its own ending. Ctrl+C is errBack, and the prefix and d is errDetached.
func (d *desk) next(ctx context.Context) (stroke, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if len(d.unread) == 0 {
		if err := d.read(); err != nil || len(d.unread) == 0 {
			return 0, err
		}
	}
	s := d.unread[0]
	armed := d.armed
	d.unread = d.unread[1:]
	d.armed = false
	switch {
	case s == interrupt:
		return 0, errBack
	case s == noise || s == 0 || time.Now().Before(d.deafUntil):
		d.deafUntil = time.Now().Add(quietWait)
		return noise, nil
	case armed && s == stroke(detach):
		return 0, errDetached
	}
	d.armed = s == stroke(d.prefix)
	return s, nil
}

func (d *desk) read() error {
	ready, err := readable(d.in, idleWait)
	if err != nil {
		return fmt.Errorf("wait for the terminal: %w", err)
	} else if !ready {
		d.unread = d.decoder.pause()
		return nil
	}
	var buffer [4 << 10]byte
	n, err := d.in.Read(buffer[:])
	if err != nil {
		return fmt.Errorf("read the terminal: %w", err)
	}
	d.unread = d.decoder.feed(buffer[:n])
	return nil
}
