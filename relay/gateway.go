package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"

	"agentbox/internal/agent"
	"agentbox/internal/store"
)

const maxModelError = 1 << 20

// gateway passes a box's model calls on with the credential of its account, and streams the answers back.
type gateway struct {
	api      agent.API
	accounts *accounts
	meter    *meter
}

// modelRefusal is an answer that the gateway gives in the vendor's place.
type modelRefusal struct {
	status int
	kind   string
	cause  error
}

func (r modelRefusal) Error() string { return r.cause.Error() }

// refuseCall uses the status on which agents give up at once.
func refuseCall(cause error) error {
	return modelRefusal{status: http.StatusBadRequest, kind: "invalid_request_error", cause: cause}
}

// refuseLogin avoids a 401, on which an agent would try again for a long time, and then advise logging in inside the box.
func refuseLogin(cause error) error {
	return modelRefusal{status: http.StatusBadRequest, kind: "authentication_error", cause: cause}
}

// gateway serves one API to the box. A call is logged once it has ended, so no answer waits for the disk.
func (c *connection) gateway(api agent.API) http.Handler {
	g := gateway{api: api, accounts: c.accounts, meter: c.meter}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		defer func() {
			endpoint := endpointOf(request)
			outcome := "done"
			if !slices.Contains(api.Endpoints, endpoint) {
				endpoint = "(no model call)"
				outcome = "refused"
			} else if answer.status >= http.StatusBadRequest {
				outcome = "failed"
			}
			c.record(store.Traffic, "model", api.Name+" "+endpoint, outcome, strconv.Itoa(answer.status))
		}()
		g.ServeHTTP(answer, request)
	})
}

func endpointOf(request *http.Request) string {
	return request.Method + " " + request.URL.EscapedPath()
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

func (g gateway) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if err := g.serve(w, request); err != nil {
		modelError(w, err)
	}
}

func (g gateway) serve(w http.ResponseWriter, request *http.Request) error {
	if request.Header.Get("Upgrade") != "" {
		// On this status Codex turns to plain HTTP at once. On others it first tries again.
		return modelRefusal{status: http.StatusUpgradeRequired, kind: "invalid_request_error", cause: errors.New("the gateway does not carry WebSockets")}
	}
	if !slices.Contains(g.api.Endpoints, endpointOf(request)) {
		return modelRefusal{status: http.StatusNotFound, kind: "not_found_error", cause: errors.New("only model calls pass through the gateway")}
	}
	box, err := g.meter.box()
	if err != nil {
		return refuseCall(err)
	}
	body, release, err := readModelRequest(w, request, g.meter.memory)
	if err != nil {
		return err
	}
	defer release()
	call, err := prepareModelCall(request, body, box)
	if err != nil {
		return refuseCall(err)
	}
	if err := g.meter.admit(request.Context(), call); err != nil {
		return refuseCall(err)
	}
	counted := &tally{}
	// The proxy panics when a stream is cut.
	defer func() { g.meter.close(call, counted) }()

	upstream, err := g.accounts.upstream(box, g.api.Caller(request.Header), g.api)
	if err != nil {
		return refuseLogin(err)
	}
	return g.forward(w, request, call, upstream, counted)
}

func (g gateway) forward(w http.ResponseWriter, request *http.Request, call *modelCall, upstream agent.Upstream, counted *tally) error {
	base, err := url.Parse(upstream.URL)
	if err != nil {
		return refuseLogin(errors.New("the base URL of the box's account is not valid"))
	}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { counted.sent.Store(true) }}
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), trace))

	proxy := httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path = g.api.Path(r.In.URL.Path)
			r.Out.URL.RawPath = ""
			r.SetURL(base)
			// Without Accept-Encoding, answers reach us as plain text, in which a key and the tokens can be found.
			for _, name := range []string{"Accept-Encoding", "Content-Encoding", "Cookie", "Connection", "Expect", "Range"} {
				r.Out.Header.Del(name)
			}
			call.attachTo(r.Out)
			upstream.Authorize(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			counted.refused = response.StatusCode >= http.StatusMultipleChoices
			if response.StatusCode == http.StatusUnauthorized && upstream.Remedy != "" {
				return refuseLogin(fmt.Errorf("%s refused %s\n%s", base.Host, upstream.Source, upstream.Remedy))
			}
			response.Header.Del("Set-Cookie")
			if err := decodeModelAnswer(response); err != nil {
				return err
			}
			if counted.refused {
				return redact(response, upstream.Secrets())
			}
			counted.watch(response, call.askedForUsage)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, own := errors.AsType[modelRefusal](err); !own {
				err = fmt.Errorf("the host could not reach %s: %w", base.Host, err)
			}
			modelError(w, err)
		},
	}
	proxy.ServeHTTP(w, request)
	return nil
}

// redact keeps a server that quotes a key in its refusal from giving it to the box.
func redact(response *http.Response, secrets []string) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxModelError))
	_ = response.Body.Close()
	for _, secret := range secrets {
		body = bytes.ReplaceAll(body, []byte(secret), []byte("[the host's key]"))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

// modelError answers in the shape that agents show to their user.
func modelError(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[modelRefusal](err)
	if !ok {
		refusal = modelRefusal{status: http.StatusBadGateway, kind: "api_error", cause: err}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"type":  "error",
		"error": map[string]string{"type": refusal.kind, "message": "agentbox: " + err.Error()},
	})
}
