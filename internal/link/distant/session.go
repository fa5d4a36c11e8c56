package distant

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// window bounds the bytes that are sent and not yet used, and so the buffers of both sides.
	window = 4 << 20
	// history is how far back compression looks. Each call to a model repeats most of the one before.
	history = 1 << 20
)

var errEnded = errors.New("the link was closed")

// session is either side. It carries the bytes of a local connection to the other side's, until one closes.
type session struct {
	// ctx ends with the session, and its cause says why.
	ctx context.Context
	end context.CancelCauseFunc

	mu      sync.Mutex
	changed *sync.Cond
	current *connection
	// unconfirmed are the outgoing bytes from number confirmed on.
	unconfirmed []byte
	confirmed   uint64
	// unused are the incoming bytes from number used on.
	unused bytes.Buffer
	used   uint64
	// finished and peerFinished say that a side has no more to send.
	finished, peerFinished bool
}

// newSession takes over local.
func newSession(ctx context.Context, local io.ReadWriteCloser) *session {
	s := &session{}
	s.changed = sync.NewCond(&s.mu)
	s.ctx, s.end = context.WithCancelCause(ctx)
	context.AfterFunc(s.ctx, func() {
		_ = local.Close()
		s.update(func() {})
	})
	go func() {
		if err := compress(s, local); err != nil {
			s.end(err)
		}
		s.update(func() { s.finished = true })
	}()
	go func() {
		if err := expand(local, s); err != nil {
			s.end(err)
		}
		_ = local.Close()
	}()
	return s
}

func (s *session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

// compress flushes whenever it has caught up with local. Either of them ending is no failure.
func compress(s io.Writer, local io.Reader) error {
	encoder, err := zstd.NewWriter(s, zstd.WithWindowSize(history), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	_, _ = io.CopyBuffer(flushing{encoder: encoder}, struct{ io.Reader }{Reader: local}, make([]byte, 128<<10))
	_ = encoder.Close()
	return nil
}

type flushing struct{ encoder *zstd.Encoder }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.encoder.Write(p)
	return n, errors.Join(err, f.encoder.Flush())
}

// expand fails only if the other side sends what is not a stream within the limits.
func expand(local io.Writer, s io.Reader) error {
	decoder, err := zstd.NewReader(s, zstd.WithDecoderMaxWindow(history), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return err
	}
	defer decoder.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := decoder.Read(buffer)
		if _, closed := local.Write(buffer[:n]); closed != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil // One side has closed, which the other direction reports.
		} else if err != nil {
			return errors.Join(errGarbled, err)
		}
	}
}

// Write queues compressed bytes, and waits while the window is full.
func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unconfirmed)+len(p) > window {
		if s.ctx.Err() != nil || s.peerFinished {
			return 0, errEnded
		}
		s.changed.Wait()
	}
	s.unconfirmed = append(s.unconfirmed, p...)
	s.changed.Broadcast()
	return len(p), nil
}

// Read returns compressed bytes.
func (s *session) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.unused.Len() == 0 && s.ctx.Err() == nil && !s.peerFinished {
		s.changed.Wait()
	}
	n, err := s.unused.Read(p)
	s.used += uint64(n)
	s.changed.Broadcast()
	return n, err
}

// detach drops the connection, if there is one, and counts the bytes that have arrived.
func (s *session) detach() (received uint64) {
	s.update(func() {
		if s.current != nil {
			s.current.drop(errReplaced)
		}
		s.current, received = nil, s.used+uint64(s.unused.Len())
	})
	return received
}
