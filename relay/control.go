package relay

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"time"

	"agentbox/internal/link"
)

// maxRequest bounds the JSON body of any request, from a command or from a box.
const maxRequest = 1 << 20

// Status describes a running relay.
type Status struct {
	PID        int       `json:"pid"`
	Program    string    `json:"program"`
	Started    time.Time `json:"started"`
	Goroutines int       `json:"goroutines"`
	// Linked holds the ids of the boxes that it has an open link to.
	Linked []string `json:"linked"`
	// Handed holds the ids of those for which a command has handed it an environment, with the account of their agent.
	Handed []string `json:"handed"`
}

// call is what a command sends with each request about a box.
type call struct {
	Program Program  `json:"program"`
	Env     []string `json:"env,omitempty"`
}

func (r *relay) controlRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/status", r.status)
	routes.HandleFunc("POST /v1/questions", r.questions)
	routes.HandleFunc("POST /v1/answer", r.answer)
	routes.HandleFunc("POST /v1/boxes/{id}/user-push", r.userPush)
	routes.HandleFunc("POST /v1/boxes/{id}/user-pr", r.userPullRequest)
	routes.HandleFunc("POST /v1/boxes/{id}/login", r.login)
	routes.HandleFunc("POST /v1/stop", func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		r.stop(errStopped)
	})
	for action, handle := range map[string]func(http.ResponseWriter, *http.Request, string){
		"stream":     r.commandStream,
		"own-stream": r.stream,
		"expect":     func(_ http.ResponseWriter, _ *http.Request, id string) { r.reap(id) },
		"hand":       func(http.ResponseWriter, *http.Request, string) {},
		"ready":      r.ready,
		"release":    r.release,
		"preview":    r.previews.answer,
	} {
		routes.HandleFunc("POST /v1/boxes/{id}/"+action, func(w http.ResponseWriter, request *http.Request) {
			if r.admit(w, request) {
				handle(w, request, request.PathValue("id"))
			}
		})
	}
	return routes
}

// admit takes the caller's environment, and makes way if the caller is a newer program.
func (r *relay) admit(w http.ResponseWriter, request *http.Request) bool {
	var c call
	if !readJSON(w, request, &c) {
		return false
	}
	if c.Program.Modified.After(r.Program.Modified) {
		// The caller finds its connection closed, and tries again.
		r.stop(&Handover{Program: c.Program})
		panic(http.ErrAbortHandler)
	}
	if c.Env != nil {
		r.accounts.take(request.Context(), request.PathValue("id"), c.Env)
	}
	return true
}

func readJSON(w http.ResponseWriter, request *http.Request, value any) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxRequest)).Decode(value)
	if err != nil {
		http.Error(w, "the relay could not read the request: "+err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// connectionFor returns the open link to the box that a request is about, or else refuses the request.
func (r *relay) connectionFor(w http.ResponseWriter, request *http.Request) *connection {
	c := r.tether(request.PathValue("id")).connection()
	if c == nil {
		http.Error(w, errNotRunning.Error(), http.StatusConflict)
	}
	return c
}

func (r *relay) status(w http.ResponseWriter, _ *http.Request) {
	r.mu.Lock()
	tethers := maps.Clone(r.tethers)
	r.mu.Unlock()
	status := Status{PID: os.Getpid(), Program: r.Program.Path, Started: r.started, Goroutines: runtime.NumGoroutine(), Linked: []string{}, Handed: r.accounts.ready()}
	for _, id := range slices.Sorted(maps.Keys(tethers)) {
		if tethers[id].linked() {
			status.Linked = append(status.Linked, id)
		}
	}
	_ = json.NewEncoder(w).Encode(status)
}

func (r *relay) login(w http.ResponseWriter, request *http.Request) {
	var c call
	if readJSON(w, request, &c) {
		r.callers.logIn(request.PathValue("id"), c.Env)
	}
}

func (r *relay) ready(_ http.ResponseWriter, _ *http.Request, id string) {
	r.tether(id).catchUp()
	r.watch(id)
}

// commandStream is a stream during which the box is not idle.
func (r *relay) commandStream(w http.ResponseWriter, request *http.Request, id string) {
	r.watches.count(id, 1)
	defer r.watches.count(id, -1)
	r.stream(w, request, id)
}

// stream joins the caller's connection to a new stream on the box's link.
func (r *relay) stream(w http.ResponseWriter, request *http.Request, id string) {
	stream, err := r.tether(id).open(request.Context())
	if errors.Is(err, errReleased) {
		// That tether was on its way out, perhaps for a reason that no longer holds.
		stream, err = r.tether(id).open(request.Context())
	}
	if request.Context().Err() != nil && err != nil {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	conn, err := link.Hijack(w, http.StatusSwitchingProtocols)
	if err != nil {
		slog.Warn("join a command to its box", "box", id, "error", errors.Join(err, stream.Close()))
		return
	}
	link.Splice(conn, stream)
}

// release closes a box's link, and answers once nothing more can come from it.
func (r *relay) release(_ http.ResponseWriter, _ *http.Request, id string) {
	r.mu.Lock()
	t := r.tethers[id]
	r.mu.Unlock()
	if t != nil {
		t.cancel()
		<-t.done
	}
	if _, err := r.Store.Get(id); err != nil {
		r.callers.forget(id)
		r.accounts.forget(id)
		r.meters.forget(id)
		r.approvals.forget(id)
		r.checkpoints.forget(id)
		r.watches.forget(id)
		r.previews.tidy()
	}
}
