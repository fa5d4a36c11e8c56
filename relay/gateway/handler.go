// Package gateway forwards a box's model calls to the vendor. It adds the credential of the box's account, checks the
// call against the box's network policy, and counts the tokens.
package gateway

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
	"agentbox/internal/model"
	"agentbox/internal/store"
	"agentbox/relay"
)

// maxModelError limits the body of a vendor's error response.
const maxModelError = 1 << 20

// gateway serves one vendor's API to one box.
type gateway struct {
	api         model.API
	credentials *relay.Credentials
	meter       *Meter
}

// refusal is an error response that the gateway sends in place of the vendor's.
type refusal struct {
	status int
	kind   string
	cause  error
}

func (r refusal) Error() string { return r.cause.Error() }

// refuseCall uses status 400, which agents do not retry.
func refuseCall(cause error) error {
	return refusal{status: http.StatusBadRequest, kind: "invalid_request_error", cause: cause}
}

// refuseLogin avoids status 401. Agents retry that for a long time, and then tell the user to log in inside the box.
func refuseLogin(cause error) error {
	return refusal{status: http.StatusBadRequest, kind: "authentication_error", cause: cause}
}

// NewHandler returns the gateway to one API for a box. It logs each call after its end, so no response waits for the disk.
func NewHandler(box *relay.Box, api model.API, credentials *relay.Credentials, meter *Meter) http.Handler {
	g := gateway{api: api, credentials: credentials, meter: meter}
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
			box.Audit(store.Traffic, "model", api.Name+" "+endpoint, outcome, strconv.Itoa(answer.status))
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
		writeError(w, err)
	}
}

func (g gateway) serve(w http.ResponseWriter, request *http.Request) error {
	if request.Header.Get("Upgrade") != "" {
		// With this status Codex falls back to plain HTTP at once. With others it retries first.
		return refusal{status: http.StatusUpgradeRequired, kind: "invalid_request_error", cause: errors.New("the gateway does not support WebSockets")}
	}
	if !slices.Contains(g.api.Endpoints, endpointOf(request)) {
		return refusal{status: http.StatusNotFound, kind: "not_found_error", cause: errors.New("only model calls pass through the gateway")}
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
	counter := &tokenCounter{}
	// This is deferred because the proxy panics when a stream is cut.
	defer func() { g.meter.close(call, counter) }()

	upstream, err := g.credentials.Upstream(box, agent.Caller(g.api, request.Header), g.api)
	if err != nil {
		return refuseLogin(err)
	}
	return g.forward(w, request, call, upstream, counter)
}

func (g gateway) forward(w http.ResponseWriter, request *http.Request, call *modelCall, upstream model.Upstream, counter *tokenCounter) error {
	base, err := url.Parse(upstream.URL)
	if err != nil {
		return refuseLogin(errors.New("the base URL of the box's account is not valid"))
	}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { counter.sent.Store(true) }}
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), trace))

	proxy := httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path = g.api.Path(r.In.URL.Path)
			r.Out.URL.RawPath = ""
			r.SetURL(base)
			// Without Accept-Encoding the response is not compressed, so the gateway can redact keys and count tokens.
			for _, name := range []string{"Accept-Encoding", "Content-Encoding", "Cookie", "Connection", "Expect", "Range"} {
				r.Out.Header.Del(name)
			}
			call.attachTo(r.Out)
			upstream.Authorize(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			counter.refused = response.StatusCode >= http.StatusMultipleChoices
			if response.StatusCode == http.StatusUnauthorized && upstream.Remedy != "" {
				return refuseLogin(fmt.Errorf("%s refused %s\n%s", base.Host, upstream.Source, upstream.Remedy))
			}
			response.Header.Del("Set-Cookie")
			if err := decodeModelAnswer(response); err != nil {
				return err
			}
			if counter.refused {
				return redact(response, upstream.Secrets())
			}
			counter.watch(response, call.askedForUsage)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, isRefusal := errors.AsType[refusal](err); !isRefusal {
				err = fmt.Errorf("the host could not reach %s: %w", base.Host, err)
			}
			writeError(w, err)
		},
	}
	proxy.ServeHTTP(w, request)
	return nil
}

// redact removes the secrets from an error response, because some servers quote the key that they reject.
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

// writeError responds with an error in the JSON format that agents show to their user.
func writeError(w http.ResponseWriter, err error) {
	r, ok := errors.AsType[refusal](err)
	if !ok {
		r = refusal{status: http.StatusBadGateway, kind: "api_error", cause: err}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"type":  "error",
		"error": map[string]string{"type": r.kind, "message": "agentbox: " + err.Error()},
	})
}
