package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/store"
	"agentbox/relay"
	"agentbox/teleport/work"
)

const maxBody = 1 << 20

// statusError is an error with an HTTP status. statusOf gives the status of any other error.
type statusError struct {
	error
	status int
}

var errNoPage = statusError{error: errors.New("there is no such page"), status: http.StatusNotFound}

// request has the report of the box that its path names, if it names one.
type request struct {
	*http.Request
	report queue.Report
}

func (s *Server) read(r *http.Request) (*request, error) {
	req := &request{Request: r}
	if r.PathValue("box") == "" {
		return req, nil
	}
	b, err := s.App.Boxes.Find("", r.PathValue("box"))
	if err != nil {
		err = fmt.Errorf("there is no box %q: it may have been destroyed", r.PathValue("box"))
		return req, statusError{error: err, status: http.StatusNotFound}
	}
	req.report, err = s.App.Tasks.Report(r.Context(), b)
	return req, err
}

func (r *request) decode(body any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	wrongType, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil, r.ContentLength == 0:
		return nil
	case isWrongType:
		key := wrongType.Field[strings.LastIndex(wrongType.Field, ".")+1:]
		return app.Invalidf("read the request: %s cannot be a JSON %s", cmp.Or(strings.ToLower(key), "its body"), wrongType.Value)
	case errors.As(err, new(*time.ParseError)):
		return app.Invalidf("read the request: a time must look like 2030-01-31T12:00:00Z")
	}
	return app.Invalidf("read the request: %w", err)
}

var errNotRunning = statusError{error: errors.New("the box is not running"), status: http.StatusConflict}

// ifRunning connects to the box only if it is running, since opening a page must not start a machine that costs money.
func (s *Server) ifRunning(r *request, use func(*box.Connection) error) error {
	if r.report.Box.State != store.Running {
		return errNotRunning
	}
	return s.App.Connect(r.Context(), r.report.Box, use)
}

// Paging says which page of a list a response holds.
type Paging struct {
	Page  int `json:"page"`
	Pages int `json:"pages"`
	Total int `json:"total"`
}

func paging(page, total, size int) Paging {
	pages := max(1, (total+size-1)/size)
	return Paging{Page: min(max(page, 1), pages), Pages: pages, Total: total}
}

// page is the page number in the query, or zero if there is none.
func (r *request) page() int {
	page, _ := strconv.Atoi(r.FormValue("page"))
	return page
}

func pageOf[T any](r *request, all []T, size int) ([]T, Paging) {
	p := paging(r.page(), len(all), size)
	return append([]T{}, all[(p.Page-1)*size:min(len(all), p.Page*size)]...), p
}

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	badInput := errors.As(err, new(app.InputError)) || errors.Is(err, box.ErrWrongType)
	if badInput || errors.As(err, new(app.RefusedError)) {
		return http.StatusBadRequest
	}
	if errors.Is(err, box.ErrNoFile) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // This fails only if the client has disconnected.
}

func (s *Server) asJSON(load func(*request) (any, error)) http.Handler {
	return s.asStream(func(w http.ResponseWriter, r *request) error {
		value, err := load(r)
		if err == nil {
			writeJSON(w, http.StatusOK, value)
		}
		return err
	})
}

// asStream is for a route that writes its own response. It may return an error only before it starts writing.
func (s *Server) asStream(serve func(http.ResponseWriter, *request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req, err := s.read(r)
		if err == nil {
			err = serve(w, req)
		}
		if conflict, ok := errors.AsType[*work.Conflict](err); ok {
			sendBack := map[string]any{"repository": conflict.Path, "files": conflict.Files}
			writeJSON(w, http.StatusConflict, map[string]any{"error": err.Error(), "conflict": sendBack})
		} else if moved, ok := errors.AsType[*work.StaleStateError](err); ok {
			writeJSON(w, http.StatusConflict, map[string]string{"error": req.report.Name + ": " + err.Error(), "state": moved.State})
		} else if sensitive, ok := errors.AsType[*relay.SensitiveError](err); ok {
			writeJSON(w, http.StatusConflict, map[string]any{"error": err.Error(), "sensitive": sensitive})
		} else if err != nil {
			writeJSON(w, statusOf(err), map[string]string{"error": err.Error()})
		}
	})
}
