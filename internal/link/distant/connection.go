package distant

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// A frame is a byte that is 1 if no more data will follow, the length of the data in 2 bytes, the number of
// bytes that the sender has used in 8, and the data. An empty one confirms, and shows that the sender lives.
const (
	headerSize = 11
	maxData    = 32<<10 - headerSize

	heartbeat = 4 * time.Second
	silence   = 15 * time.Second
)

var (
	errGarbled  = errors.New("the link to the box is garbled")
	errSilent   = errors.New("the connection to the box went silent")
	errReplaced = errors.New("the connection was replaced")
)

// connection is one of the connections of a session, whose lock guards it.
type connection struct {
	*session
	// alive ends with the connection.
	alive context.Context
	drop  context.CancelCauseFunc
	// next is the number of the next byte to send, and told the last count of used bytes that was sent.
	next, told uint64
	// due asks for a frame even if there is nothing to say.
	due bool
	// finishing is set when the last frame is taken to be sent, and finishSent once it has been.
	finishing, finishSent bool
}

// attach makes a connection the session's own, given the number of bytes that the other side has.
func (s *session) attach(peerReceived uint64) *connection {
	// A confirmation may have been lost with the last connection.
	c := &connection{session: s, next: peerReceived, due: peerReceived > 0}
	c.alive, c.drop = context.WithCancelCause(s.ctx)
	s.update(func() {
		if peerReceived < s.confirmed || peerReceived > s.confirmed+uint64(len(s.unconfirmed)) {
			s.end(errGarbled)
		}
		s.current = c
	})
	return c
}

// serve exchanges frames until the connection or the session ends, and says why. The caller then closes the transport.
func (c *connection) serve(from io.Reader, to io.Writer) error {
	watchdog := time.AfterFunc(silence, func() { c.drop(errSilent) })
	defer watchdog.Stop()
	go func() { c.drop(c.receive(watched{Reader: from, watchdog: watchdog})) }()
	go func() {
		// Frames may still wait to be read, so it is for the reader to find that the connection has ended.
		_ = c.send(to)
	}()

	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		select {
		case <-beat.C:
			c.update(func() { c.due = true })
		case <-c.alive.Done():
			c.update(func() {})
			return context.Cause(c.alive)
		}
	}
}

type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(silence)
	return w.Reader.Read(p)
}

func (c *connection) send(to io.Writer) error {
	buffer := make([]byte, headerSize+maxData)
	for {
		frame := c.nextFrame(buffer)
		if frame == nil {
			return nil
		}
		if _, err := to.Write(frame); err != nil {
			return err
		}
		if frame[0] == 1 {
			c.update(func() { c.finishSent = true; c.endIfFinished() })
		}
	}
}

// nextFrame waits for something to say. It returns nil once the connection has ended.
func (c *connection) nextFrame(buffer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; c.alive.Err() == nil; c.changed.Wait() {
		unsent := c.unconfirmed[c.next-c.confirmed:]
		n := copy(buffer[headerSize:], unsent)
		last := c.finished && n == len(unsent)
		if n == 0 && !c.due && last == c.finishing && c.used-c.told < window/8 {
			continue
		}
		buffer[0] = 0
		if last {
			buffer[0] = 1
		}
		binary.BigEndian.PutUint16(buffer[1:], uint16(n))
		binary.BigEndian.PutUint64(buffer[3:], c.used)
		c.next, c.told, c.due, c.finishing = c.next+uint64(n), c.used, false, last
		return buffer[:headerSize+n]
	}
	return nil
}

// receive never waits for the local side, since the window leaves room for all that may come.
func (c *connection) receive(from io.Reader) error {
	buffer := make([]byte, headerSize+maxData)
	for c.alive.Err() == nil {
		if _, err := io.ReadFull(from, buffer[:headerSize]); err != nil {
			return err
		}
		size := int(binary.BigEndian.Uint16(buffer[1:]))
		if buffer[0] > 1 || size > maxData {
			c.end(errGarbled)
			break
		}
		data := buffer[headerSize:][:size]
		if _, err := io.ReadFull(from, data); err != nil {
			return err
		}
		c.update(func() { c.take(data, binary.BigEndian.Uint64(buffer[3:]), buffer[0] == 1) })
	}
	return nil
}

func (c *connection) take(data []byte, peerUsed uint64, last bool) {
	if c.alive.Err() != nil {
		return
	}
	if peerUsed < c.confirmed || peerUsed > c.next || c.unused.Len()+len(data) > window {
		c.end(errGarbled)
		return
	}
	c.unconfirmed = c.unconfirmed[peerUsed-c.confirmed:]
	c.confirmed = peerUsed
	if len(c.unconfirmed) == 0 {
		c.unconfirmed = nil
	}
	c.unused.Write(data)
	c.peerFinished = c.peerFinished || last
	c.endIfFinished()
}

func (c *connection) endIfFinished() {
	if c.finishSent && c.peerFinished {
		c.end(errEnded)
	}
}
