package resumable

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// window limits the bytes that are sent and not yet consumed, and so the buffers of both sides.
	window = 4 << 20
	// compressionWindow is how far back compression looks. It is large because each model call repeats most of the one before.
	compressionWindow = 1 << 20
)

var errEnded = errors.New("the link was closed")

// session is one side of a stream. It copies between a local connection and the other side, until either closes.
type session struct {
	// ctx ends with the session, and its cause says why.
	ctx context.Context
	end context.CancelCauseFunc

	mu      sync.Mutex
	changed *sync.Cond
	current *connection
	// unconfirmed holds the outgoing bytes that are not acknowledged yet. They start at the offset confirmed.
	unconfirmed []byte
	confirmed   uint64
	// unread holds the incoming bytes that are not consumed yet. They start at the offset consumed.
	unread   bytes.Buffer
	consumed uint64
	// finished and peerFinished say that a side has no more to send.
	finished, peerFinished bool
}

// newSession starts a session, which closes local when it ends.
func newSession(ctx context.Context, local io.ReadWriteCloser) *session {
	s := &session{}
	s.changed = sync.NewCond(&s.mu)
	s.ctx, s.end = context.WithCancelCause(ctx)
	context.AfterFunc(s.ctx, func() {
		_ = local.Close()
		s.update(func() {}) // Wake Read and Write, so that they return.
	})
	go func() {
		if err := compress(s, local); err != nil {
			s.end(err)
		}
		s.update(func() { s.finished = true })
	}()
	go func() {
		if err := decompress(local, s); err != nil {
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

// compress flushes after each read from local. It is not an error when either side closes.
func compress(s io.Writer, local io.Reader) error {
	encoder, err := zstd.NewWriter(s, zstd.WithWindowSize(compressionWindow), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	_, _ = io.CopyBuffer(flushWriter{encoder: encoder}, struct{ io.Reader }{Reader: local}, make([]byte, 128<<10))
	_ = encoder.Close()
	return nil
}

type flushWriter struct{ encoder *zstd.Encoder }

func (f flushWriter) Write(p []byte) (int, error) {
	n, err := f.encoder.Write(p)
	return n, errors.Join(err, f.encoder.Flush())
}

// decompress fails only if the other side sends invalid zstd, or exceeds compressionWindow.
func decompress(local io.Writer, s io.Reader) error {
	decoder, err := zstd.NewReader(s, zstd.WithDecoderMaxWindow(compressionWindow), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return err
	}
	defer decoder.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := decoder.Read(buffer)
		_, writeErr := local.Write(buffer[:n])
		if writeErr != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil // One side has closed, which the other direction reports.
		} else if err != nil {
			return errors.Join(errCorrupt, err)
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
	for s.unread.Len() == 0 && s.ctx.Err() == nil && !s.peerFinished {
		s.changed.Wait()
	}
	n, err := s.unread.Read(p)
	s.consumed += uint64(n)
	s.changed.Broadcast()
	return n, err
}

// detach drops the connection, if there is one, and returns how many bytes have been received.
func (s *session) detach() (received uint64) {
	s.update(func() {
		if s.current != nil {
			s.current.drop(errReplaced)
		}
		s.current = nil
		received = s.consumed + uint64(s.unread.Len())
	})
	return received
}
