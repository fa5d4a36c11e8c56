package relay

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// maxRequest limits the JSON body of any request, from a command or from a box.
const maxRequest = 1 << 20

// ServeUntilDone serves HTTP until ctx ends, and then closes the listener and returns nil.
func ServeUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// ReadJSON decodes the request's body into value. If that fails, it answers the request and returns false.
func ReadJSON(w http.ResponseWriter, request *http.Request, value any) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxRequest)).Decode(value)
	if err != nil {
		http.Error(w, "the relay could not read the request: "+err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// Slots limits how many requests a handler serves at once. The limit is the channel's capacity.
type Slots chan struct{}

// Acquire waits for a free slot. It returns false if ctx ends first.
func (s Slots) Acquire(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Release frees a slot.
func (s Slots) Release() { <-s }

// UntilClosed returns a context that ends when the other end closes conn. It discards whatever else arrives.
func UntilClosed(ctx context.Context, conn io.Reader) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx
}
