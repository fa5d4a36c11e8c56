package resumable

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// A frame has four parts: a byte that is 1 if no more data will follow, the length of the data (2 bytes), how many
// bytes the sender has consumed (8 bytes), and the data. An empty frame is an acknowledgement or a heartbeat.
const (
	headerSize = 11
	maxData    = 32<<10 - headerSize

	heartbeatInterval = 4 * time.Second
	silenceTimeout    = 15 * time.Second
)

var (
	errCorrupt  = errors.New("the link to the box is corrupt")
	errSilent   = errors.New("the connection to the box went silent")
	errReplaced = errors.New("the connection was replaced")
)

// connection is one of the connections of a session, whose lock guards it.
type connection struct {
	*session
	// alive ends with the connection.
	alive context.Context
	drop  context.CancelCauseFunc
	// next is the offset of the next byte to send, and consumedSent the last count of consumed bytes that was sent.
	next, consumedSent uint64
	// heartbeatDue asks for a frame even if there is no data.
	heartbeatDue bool
	// finishing is set when the last frame has been built, and finishSent once it has been written.
	finishing, finishSent bool
}

// attach makes a new connection the session's current one, given how many bytes the other side has received.
func (s *session) attach(peerReceived uint64) *connection {
	// Send a frame at once, since an acknowledgement may have been lost with the last connection.
	c := &connection{session: s, next: peerReceived, heartbeatDue: peerReceived > 0}
	c.alive, c.drop = context.WithCancelCause(s.ctx)
	s.update(func() {
		if peerReceived < s.confirmed || peerReceived > s.confirmed+uint64(len(s.unconfirmed)) {
			s.end(errCorrupt)
		}
		s.current = c
	})
	return c
}

// serve exchanges frames until the connection or the session ends, and says why. The caller then closes the transport.
func (c *connection) serve(from io.Reader, to io.Writer) error {
	watchdog := time.AfterFunc(silenceTimeout, func() { c.drop(errSilent) })
	defer watchdog.Stop()
	go func() { c.drop(c.receive(watchedReader{Reader: from, watchdog: watchdog})) }()
	go func() {
		// Ignore a failed write: received frames may still be unread, so only the reader ends the connection.
		_ = c.send(to)
	}()

	beat := time.NewTicker(heartbeatInterval)
	defer beat.Stop()
	for {
		select {
		case <-beat.C:
			c.update(func() { c.heartbeatDue = true })
		case <-c.alive.Done():
			c.update(func() {}) // Wake the sender, so that it returns.
			return context.Cause(c.alive)
		}
	}
}

type watchedReader struct {
	io.Reader
	watchdog *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(silenceTimeout)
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
			c.update(func() {
				c.finishSent = true
				c.endIfFinished()
			})
		}
	}
}

// nextFrame waits until there is a frame to send. It returns nil once the connection has ended.
func (c *connection) nextFrame(buffer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; c.alive.Err() == nil; c.changed.Wait() {
		unsent := c.unconfirmed[c.next-c.confirmed:]
		n := copy(buffer[headerSize:], unsent)
		last := c.finished && n == len(unsent)
		ackDue := c.heartbeatDue || c.consumed-c.consumedSent >= window/8
		if n == 0 && !ackDue && last == c.finishing {
			continue
		}
		buffer[0] = 0
		if last {
			buffer[0] = 1
		}
		binary.BigEndian.PutUint16(buffer[1:], uint16(n))
		binary.BigEndian.PutUint64(buffer[3:], c.consumed)
		c.next += uint64(n)
		c.consumedSent = c.consumed
		c.heartbeatDue = false
		c.finishing = last
		return buffer[:headerSize+n]
	}
	return nil
}

// receive reads frames. It never blocks on the local reader, since the buffer has room for a whole window.
func (c *connection) receive(from io.Reader) error {
	buffer := make([]byte, headerSize+maxData)
	for c.alive.Err() == nil {
		if _, err := io.ReadFull(from, buffer[:headerSize]); err != nil {
			return err
		}
		size := int(binary.BigEndian.Uint16(buffer[1:]))
		if buffer[0] > 1 || size > maxData {
			c.end(errCorrupt)
			break
		}
		data := buffer[headerSize:][:size]
		if _, err := io.ReadFull(from, data); err != nil {
			return err
		}
		c.update(func() { c.handleFrame(data, binary.BigEndian.Uint64(buffer[3:]), buffer[0] == 1) })
	}
	return nil
}

func (c *connection) handleFrame(data []byte, peerConsumed uint64, last bool) {
	if c.alive.Err() != nil {
		return
	}
	if peerConsumed < c.confirmed || peerConsumed > c.next || c.unread.Len()+len(data) > window {
		c.end(errCorrupt)
		return
	}
	c.unconfirmed = c.unconfirmed[peerConsumed-c.confirmed:]
	c.confirmed = peerConsumed
	if len(c.unconfirmed) == 0 {
		c.unconfirmed = nil
	}
	c.unread.Write(data)
	c.peerFinished = c.peerFinished || last
	c.endIfFinished()
}

func (c *connection) endIfFinished() {
	if c.finishSent && c.peerFinished {
		c.end(errEnded)
	}
}
