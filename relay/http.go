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

// WithJSON returns a handler that decodes the request's body and calls handle with it.
func WithJSON[T any](handle func(http.ResponseWriter, *http.Request, T)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		var body T
		if err := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxRequest)).Decode(&body); err != nil {
			http.Error(w, "the relay could not read the request: "+err.Error(), http.StatusBadRequest)
		} else {
			handle(w, request, body)
		}
	}
}

// UntilClosed returns a context that ends when the other end closes conn. It discards whatever else arrives.
func UntilClosed(ctx context.Context, conn io.Reader) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx
}
