package relay

import (
	"crypto/sha256"
	"hash"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentbox/internal/agent"
	"agentbox/internal/store"
)

// gateway serves one API to the box. A call is logged and counted once it has ended, so no answer waits for the disk.
func (c *connection) gateway(api agent.API) http.Handler {
	g := gateway{api, func() []string { return c.callers.handed(c.id) }}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := &watchedAnswer{ResponseWriter: w, status: http.StatusOK, tally: tally{grew: c.meter.count}}
		body := &digested{ReadCloser: request.Body, hash: sha256.New()}
		defer func() {
			answer.tally.flush()
			c.meter.close(&answer.tally, body.sum())
			endpoint, outcome := request.Method+" "+request.URL.EscapedPath(), "done"
			if !slices.Contains(api.Endpoints, endpoint) {
				endpoint, outcome = "(no model call)", "refused"
			} else if answer.status >= http.StatusBadRequest {
				outcome = "failed"
			}
			c.record(store.Traffic, "model", api.Name+" "+endpoint, outcome, strconv.Itoa(answer.status))
		}()
		if err := c.meter.admit(request.Context()); err != nil {
			// Agents give up at once on this status.
			modelError(answer, http.StatusBadRequest, "invalid_request_error", err.Error())
			return
		}
		request.Body = body
		g.ServeHTTP(answer, request)
	})
}

// watchedAnswer remembers the status of an answer, and its tokens.
type watchedAnswer struct {
	http.ResponseWriter
	status int
	tally  tally
	begun  bool
}

func (w *watchedAnswer) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Write tells a stream by its first bytes, which hold whatever content type a server names.
func (w *watchedAnswer) Write(p []byte) (int, error) {
	if !w.begun {
		w.begun, w.tally.streamed = true, !strings.HasPrefix(strings.TrimSpace(string(p[:min(len(p), 64)])), "{")
	}
	_, _ = w.tally.Write(p) // It never fails.
	return w.ResponseWriter.Write(p)
}

func (w *watchedAnswer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// digested is a request's body, of which only a digest is kept. It may still be read after its answer has ended.
type digested struct {
	io.ReadCloser
	mu   sync.Mutex
	hash hash.Hash
}

func (d *digested) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hash.Write(p[:n])
	return n, err
}

func (d *digested) sum() [sha256.Size]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return [sha256.Size]byte(d.hash.Sum(nil))
}
