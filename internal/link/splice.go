package link

import (
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// Splice copies between a and b in both directions until both have ended, then closes them.
// The end of one direction is passed on as a half close; a failure ends both.
func Splice(a, b io.ReadWriteCloser) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		copyOneWay(a, b)
	}()
	copyOneWay(b, a)
	<-done
	abort(a)
	abort(b)
}

func copyOneWay(to, from io.ReadWriteCloser) {
	if _, err := io.Copy(to, from); err != nil {
		abort(to)
		abort(from)
		return
	}
	CloseWrite(to)
}

// CloseWrite tells the other end that nothing more will be written.
// For a yamux stream that is what Close does.
func CloseWrite(w io.Closer) {
	if half, ok := w.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
		return
	}
	_ = w.Close()
}

// abort closes c and unblocks its reader, which a yamux stream's Close alone does not.
func abort(c io.Closer) {
	_ = c.Close()
	if stream, ok := c.(*yamux.Stream); ok {
		_ = stream.SetDeadline(time.Now())
	}
}
