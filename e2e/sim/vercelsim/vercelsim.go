// Package vercelsim simulates Vercel Sandbox: its REST API and the WebSocket of its interactive shell.
//
// Each session is a container, and each snapshot an image. The codes for a taken name, for quota and for a
// second deletion are made up, as Vercel documents none.
package vercelsim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
)

// The account. The team is on the Pro plan, and starts with one project.
const (
	Team    = "team_simulated"
	Project = "prj_simulated"
)

// pageLimit is far below Vercel's, so that every client meets a second page.
const pageLimit = 2

// Cloud is one account at a simulated Vercel.
type Cloud struct {
	t           rig.T
	pool        *sim.Pool
	token       string
	api, shells *httptest.Server
	faults      sim.Faults
	wire        sim.Wire
	background  sync.WaitGroup

	// mu guards all below, and all that it points to.
	mu           sync.Mutex
	closed       bool
	serial       int
	projects     []string
	sandboxes    []*sandbox
	sessions     map[string]*session
	snapshots    []*snapshot
	tickets      map[string]*session
	sessionLimit time.Duration
}

// Start returns an account whose sandboxes are real containers.
func Start(t rig.T) *Cloud {
	t.Helper()
	return start(t, sim.NewPool(t))
}

// StartHollow needs no engine. Its sandboxes go through every state, but cannot run anything.
func StartHollow(t rig.T) *Cloud { return start(t, nil) }

func start(t rig.T, pool *sim.Pool) *Cloud {
	c := &Cloud{
		t: t, pool: pool, token: "vcp_" + rand.Text(), projects: []string{Project},
		sessions: map[string]*session{}, tickets: map[string]*session{}, sessionLimit: longestSession,
	}
	c.shells = httptest.NewUnstartedServer(http.HandlerFunc(c.serveShell))
	c.shells.Listener = c.wire.Listen(c.shells.Listener)
	c.shells.Start()
	c.api = httptest.NewServer(c.faults.Before(c.routes()))
	t.Cleanup(c.close)
	return c
}

func (c *Cloud) close() {
	c.mu.Lock()
	c.closed = true
	for _, s := range c.sessions {
		s.timer.Stop()
		s.hangUp()
	}
	c.mu.Unlock()
	c.wire.Cut()
	c.api.Close()
	c.shells.Close()
	c.background.Wait()
}

// Env has a valid token, with its team and project.
func (c *Cloud) Env() map[string]string {
	return map[string]string{"VERCEL_API_URL": c.api.URL, "VERCEL_TOKEN": c.token, "VERCEL_TEAM_ID": Team, "VERCEL_PROJECT_ID": Project}
}

// Faults stands in front of the REST API.
func (c *Cloud) Faults() *sim.Faults { return &c.faults }

// Wire carries the interactive shells.
func (c *Cloud) Wire() *sim.Wire { return &c.wire }

// Billed has "sandbox NAME" and "snapshot ID" for each that exists.
func (c *Cloud) Billed() (billed []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.sandboxes {
		if !b.deleted {
			billed = append(billed, "sandbox "+b.Name)
		}
	}
	for _, s := range c.snapshots {
		if s.Status == "created" {
			billed = append(billed, "snapshot "+s.ID)
		}
	}
	return billed
}

type object = map[string]any

// refusal is an answer in Vercel's form for errors.
type refusal struct {
	status        int
	code, message string
}

func badRequest(format string, args ...any) *refusal {
	return &refusal{status: http.StatusBadRequest, code: "bad_request", message: fmt.Sprintf(format, args...)}
}

func notFound(what string) *refusal {
	return &refusal{status: http.StatusNotFound, code: "not_found", message: what + " not found."}
}

func (r *refusal) send(w http.ResponseWriter) {
	send(w, r.status, object{"error": object{"code": r.code, "message": r.message}})
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}

func decode(r *http.Request, into any) *refusal {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && r.ContentLength != 0 {
		return badRequest("Invalid request: %v", err)
	}
	return nil
}

func (c *Cloud) routes() http.Handler {
	const session = "/v2/sandboxes/sessions/{id}"
	mux := http.NewServeMux()
	mux.Handle("GET /v2/user", c.locked(http.StatusOK, func(*http.Request) (object, *refusal) {
		return object{"user": object{"username": "simulated", "defaultTeamId": Team}}, nil
	}))
	mux.Handle("POST /v11/projects", c.locked(http.StatusOK, c.createProject))
	mux.Handle("POST /v3/sandboxes", c.locked(http.StatusOK, c.createSandbox))
	mux.Handle("GET /v2/sandboxes", c.locked(http.StatusOK, c.listSandboxes))
	mux.Handle("GET /v2/sandboxes/{name}", c.locked(http.StatusOK, c.getSandbox))
	mux.Handle("DELETE /v2/sandboxes/{name}", c.locked(http.StatusOK, c.deleteSandbox))
	mux.Handle("GET /v2/sandboxes/snapshots", c.locked(http.StatusOK, c.listSnapshots))
	mux.Handle("GET /v2/sandboxes/snapshots/{id}", c.locked(http.StatusOK, c.getSnapshot))
	mux.Handle("DELETE /v2/sandboxes/snapshots/{id}", c.locked(http.StatusOK, c.deleteSnapshot))
	mux.Handle("GET "+session, c.locked(http.StatusOK, c.getSession))
	mux.Handle("POST "+session+"/stop", c.locked(http.StatusOK, c.stopSession))
	mux.Handle("POST "+session+"/extend-timeout", c.locked(http.StatusOK, c.extendSession))
	mux.Handle("POST "+session+"/snapshot", c.locked(http.StatusCreated, c.snapshotSession))
	mux.Handle("POST "+session+"/interactive", c.locked(http.StatusOK, c.issueTicket))
	mux.Handle("POST "+session+"/cmd", c.onMachine(runCommand))
	mux.Handle("POST "+session+"/fs/write", c.onMachine(writeFiles))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+c.token:
			send(w, http.StatusForbidden, object{"error": object{"code": "forbidden", "message": "Not authorized", "invalidToken": true}})
		case r.URL.Query().Get("teamId") != Team && r.URL.Path != "/v2/user":
			(&refusal{status: http.StatusForbidden, code: "forbidden", message: "Not authorized: Trying to access resource under another scope."}).send(w)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// locked runs a handler, and encodes its answer, under the lock.
func (c *Cloud) locked(status int, handle func(*http.Request) (object, *refusal)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer, refused := handle(r); refused != nil {
			refused.send(w)
		} else {
			send(w, status, answer)
		}
	}
}

// unlocked lets other requests in during slow work.
func (c *Cloud) unlocked(work func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	work()
}

// later runs work under the lock, after the current request has been answered.
func (c *Cloud) later(work func()) {
	if c.closed {
		return
	}
	c.background.Go(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		work()
	})
}

func (c *Cloud) newID(kind string) string {
	c.serial++
	return fmt.Sprintf("%s_%06d", kind, c.serial)
}

func (c *Cloud) createProject(r *http.Request) (object, *refusal) {
	var request struct{ Name string }
	if refused := decode(r, &request); refused != nil {
		return nil, refused
	}
	if slices.Contains(c.projects, request.Name) {
		return nil, &refusal{status: http.StatusConflict, code: "conflict", message: "A project with that name already exists."}
	}
	c.projects = append(c.projects, request.Name)
	return object{"id": c.newID("prj"), "name": request.Name}, nil
}

// page answers with the part of a project's list that the cursor points at.
func page[Item any](c *Cloud, r *http.Request, key string, items []Item) (object, *refusal) {
	if !slices.Contains(c.projects, r.URL.Query().Get("project")) {
		return nil, notFound("Project")
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("cursor")) // None is the start.
	from = min(max(from, 0), len(items))
	to := min(from+pageLimit, len(items))
	pagination := object{"count": to - from, "next": nil}
	if to < len(items) {
		pagination["next"] = strconv.Itoa(to)
	}
	return object{key: append([]Item{}, items[from:to]...), "pagination": pagination}, nil
}

func now() int64 { return time.Now().UnixMilli() }
