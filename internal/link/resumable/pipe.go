package resumable

import (
	"bytes"
	"io"
	"sync"
)

const pipeSize = 128 << 10

// queue is one direction of a pipe. Unlike io.Pipe it buffers, so that small writes are compressed and flushed together.
type queue struct {
	changed *sync.Cond
	data    bytes.Buffer
	closed  bool
}

type pipeEnd struct{ in, out *queue }

func newPipe() (a, b io.ReadWriteCloser) {
	there := &queue{changed: sync.NewCond(&sync.Mutex{})}
	back := &queue{changed: sync.NewCond(&sync.Mutex{})}
	return pipeEnd{in: back, out: there}, pipeEnd{in: there, out: back}
}

func (e pipeEnd) Read(p []byte) (int, error) {
	q := e.in
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	for q.data.Len() == 0 && !q.closed {
		q.changed.Wait()
	}
	q.changed.Broadcast()
	return q.data.Read(p)
}

func (e pipeEnd) Write(p []byte) (written int, err error) {
	q := e.out
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	for !q.closed {
		if n := min(len(p)-written, pipeSize-q.data.Len()); n > 0 {
			q.data.Write(p[written:][:n])
			written += n
			q.changed.Broadcast()
		}
		if written == len(p) {
			return written, nil
		}
		q.changed.Wait()
	}
	return written, io.ErrClosedPipe
}

// Close closes both directions. Buffered data can still be read.
func (e pipeEnd) Close() error {
	for _, q := range []*queue{e.in, e.out} {
		q.changed.L.Lock()
		q.closed = true
		q.changed.Broadcast()
		q.changed.L.Unlock()
	}
	return nil
}
