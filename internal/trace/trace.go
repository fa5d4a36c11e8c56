// Package trace reports the steps of a command through log/slog, at debug level. `agentbox --verbose` shows them.
//
// Users paste these lines into bug reports. So a step is described only by names and ids: never by a secret, a prompt,
// the content of a file, or the text of an error, which may hold any of those.
package trace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"
)

// slowStep is the time after which a step that has not ended is reported, so that a hang has a name.
const slowStep = time.Second

// Enabled reports whether steps are shown. A caller checks it before work that only describes a step.
func Enabled() bool { return slog.Default().Enabled(context.Background(), slog.LevelDebug) }

// Note reports something that takes no time, or the start of a phase whose steps report themselves.
func Note(format string, args ...any) {
	if Enabled() {
		slog.Debug(fmt.Sprintf(format, args...))
	}
}

// Step is a step that has begun. A nil Step reports nothing.
type Step struct {
	name  string
	began time.Time
	slow  *time.Timer
}

// Begin starts to time a step. It returns nil unless steps are shown.
func Begin(format string, args ...any) *Step {
	if !Enabled() {
		return nil
	}
	name := fmt.Sprintf(format, args...)
	return &Step{
		name:  name,
		began: time.Now(),
		slow:  time.AfterFunc(slowStep, func() { slog.Debug(name, "result", "still running") }),
	}
}

// End reports the step with its duration, and whether it failed. It returns err.
func (s *Step) End(err error) error {
	switch {
	case err == nil:
		s.EndWith("ok")
	case errors.Is(err, context.Canceled):
		s.EndWith("cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		s.EndWith("timed out")
	default:
		s.EndWith("failed")
	}
	return err
}

// EndWith reports the step with its duration, and a result such as an exit code.
func (s *Step) EndWith(result string) {
	if s == nil {
		return
	}
	s.slow.Stop()
	slog.Debug(s.name, "result", result, "took", time.Since(s.began).Round(100*time.Microsecond))
}

// Transport reports each HTTP request by its method and path. It leaves out the host, the query and the headers.
type Transport struct {
	// API names the server.
	API  string
	Next http.RoundTripper
}

// RoundTrip passes the request on.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	step := Begin("%s: %s %s", t.API, request.Method, request.URL.Path)
	response, err := t.Next.RoundTrip(request)
	if err != nil {
		return nil, step.End(err)
	}
	step.EndWith(strconv.Itoa(response.StatusCode))
	return response, nil
}
