package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/provider"
	"agentbox/relay"
	"agentbox/teleport/work"
)

const maxBody = 1 << 20

// refusal is an error with a status of its own. Any other is a 500.
type refusal struct {
	error
	status int
}

var errNoPage = refusal{error: errors.New("there is no such page"), status: http.StatusNotFound}

func badRequest(err error) error { return refusal{error: err, status: http.StatusBadRequest} }

// request has the report of the box that its path names, if it names one.
type request struct {
	*http.Request
	fleet  queue.Fleet
	report queue.Report
}

func (s *Server) read(r *http.Request) (*request, error) {
	req := &request{Request: r, fleet: s.Fleet}
	if r.PathValue("box") == "" {
		return req, nil
	}
	b, err := s.Fleet.Find("", r.PathValue("box"))
	if err != nil {
		return req, refusal{error: fmt.Errorf("there is no box %q: it may have been destroyed", r.PathValue("box")), status: http.StatusNotFound}
	}
	req.report, err = s.Fleet.Report(r.Context(), b)
	return req, err
}

func (r *request) decode(body any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil && r.ContentLength != 0 {
		return badRequest(fmt.Errorf("read the request: %w", err))
	}
	return nil
}

var errAsleep = refusal{error: errors.New("the box is not running"), status: http.StatusConflict}

// look connects to the box only if it runs, since opening a page must not start a bill.
func look[T any](r *request, use func(*box.Connection) (T, error)) (none T, _ error) {
	if r.report.Box.State != provider.Running {
		return none, errAsleep
	}
	return wake(r, use)
}

func wake[T any](r *request, use func(*box.Connection) (T, error)) (none T, _ error) {
	c, err := r.fleet.Connect(r.Context(), r.report.Box)
	if err != nil {
		return none, err
	}
	defer c.Close()
	return use(c)
}

// Paging says which part of a list an answer has.
type Paging struct {
	Page  int `json:"page"`
	Pages int `json:"pages"`
	Total int `json:"total"`
}

func paging(page, total, size int) Paging {
	pages := max(1, (total+size-1)/size)
	return Paging{Page: min(max(page, 1), pages), Pages: pages, Total: total}
}

// page is zero unless one is asked for.
func (r *request) page() int {
	page, _ := strconv.Atoi(r.FormValue("page"))
	return page
}

func pageOf[T any](r *request, all []T, size int) ([]T, Paging) {
	p := paging(r.page(), len(all), size)
	return append([]T{}, all[(p.Page-1)*size:min(len(all), p.Page*size)]...), p
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	return http.StatusInternalServerError
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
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

// asStream is for a route that writes its own answer. It may fail until it has begun to.
func (s *Server) asStream(serve func(http.ResponseWriter, *request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req, err := s.read(r)
		if err == nil {
			err = serve(w, req)
		}
		if conflict, ok := errors.AsType[*work.Conflict](err); ok {
			writeJSON(w, http.StatusConflict, map[string]any{"error": err.Error(), "conflict": conflictInput{Repository: conflict.Path, Files: conflict.Files}})
		} else if moved, ok := errors.AsType[*work.MovedOn](err); ok {
			writeJSON(w, http.StatusConflict, map[string]string{"error": req.report.Name + ": " + err.Error(), "state": moved.State})
		} else if sensitive, ok := errors.AsType[*relay.SensitiveError](err); ok {
			writeJSON(w, http.StatusConflict, map[string]any{"error": err.Error(), "sensitive": sensitive})
		} else if err != nil {
			writeJSON(w, statusOf(err), map[string]string{"error": err.Error()})
		}
	})
}
