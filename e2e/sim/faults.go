package sim

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
)

// Fault answers a request in place of the API, which it may call.
type Fault func(w http.ResponseWriter, r *http.Request, api http.Handler)

// Faults logs the requests to an API, and injects faults into chosen ones. The zero value is ready for use.
type Faults struct {
	mu    sync.Mutex
	log   []string
	rules []*rule
}

type rule struct {
	pattern *regexp.Regexp
	left    int
	fault   Fault
}

// Inject applies a fault to the next requests whose "METHOD /path" matches, so many times or, if negative, always.
func (f *Faults) Inject(pattern string, times int, fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = append(f.rules, &rule{pattern: regexp.MustCompile(pattern), left: times, fault: fault})
}

// Clear removes all faults.
func (f *Faults) Clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = nil
}

// Requests returns the "METHOD /path" of each request so far that matches.
func (f *Faults) Requests(pattern string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	matcher := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(f.log), func(request string) bool { return !matcher.MatchString(request) })
}

// Wrap returns a handler that applies the faults, and passes other requests to api.
func (f *Faults) Wrap(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := f.take(r.Method + " " + r.URL.Path); fault != nil {
			fault(w, r, api)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func (f *Faults) take(request string) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, request)
	for _, rule := range f.rules {
		if rule.left != 0 && rule.pattern.MatchString(request) {
			rule.left--
			return rule.fault
		}
	}
	return nil
}

// LoseReply carries the request out, and closes the connection instead of answering.
func LoseReply(_ http.ResponseWriter, r *http.Request, api http.Handler) {
	api.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Reply answers with a JSON body, and headers given as names and values. The API never sees the request.
func Reply(status int, body string, headers ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body)) // A client that has gone needs no answer.
	}
}
