package relay

import (
	"net/http"
	"slices"
	"strconv"

	"agentbox/internal/agent"
	"agentbox/internal/store"
)

// gateway serves one API to the box. A call is logged once it has ended, so no answer waits for the disk.
func (c *connection) gateway(api agent.API) http.Handler {
	g := gateway{api, func() []string { return c.callers.handed(c.id) }}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := &statusWriter{w, http.StatusOK}
		defer func() {
			endpoint, outcome := request.Method+" "+request.URL.EscapedPath(), "done"
			if !slices.Contains(api.Endpoints, endpoint) {
				endpoint, outcome = "(no model call)", "refused"
			} else if answer.status >= http.StatusBadRequest {
				outcome = "failed"
			}
			c.record(store.Traffic, "model", api.Name+" "+endpoint, outcome, strconv.Itoa(answer.status))
		}()
		g.ServeHTTP(answer, request)
	})
}

// statusWriter remembers the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
