package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"

	"agentbox/internal/agent"
)

const (
	maxModelRequest = 64 << 20
	maxModelError   = 1 << 20
)

// gateway passes a box's model calls on with the host's credential, and streams the answers back.
type gateway struct {
	api agent.API
	env func() []string
}

func (g gateway) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Upgrade") != "" {
		// On this status Codex turns to plain HTTP at once. On others it first tries again.
		modelError(w, http.StatusUpgradeRequired, "invalid_request_error", "the gateway does not carry WebSockets")
		return
	}
	if !slices.Contains(g.api.Endpoints, request.Method+" "+request.URL.EscapedPath()) {
		modelError(w, http.StatusNotFound, "not_found_error", "only model calls pass through the gateway")
		return
	}
	upstream, err := g.api.Upstream(lookup(g.env()))
	if err != nil {
		modelError(w, http.StatusUnauthorized, "authentication_error", err.Error()+"\nThen run `agentbox attach` or `agentbox status` in that shell")
		return
	}
	request.Body = http.MaxBytesReader(w, request.Body, maxModelRequest)
	// An answer may begin before the whole request has been read.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path, r.Out.URL.RawPath = g.api.Path(r.In.URL.Path), ""
			r.SetURL(upstream.URL)
			// Without Accept-Encoding, answers reach us as plain text, in which a key can be found.
			for _, name := range []string{"Authorization", "X-Api-Key", "Accept-Encoding", "Cookie", "Upgrade", "Connection"} {
				r.Out.Header.Del(name)
			}
			for name, values := range upstream.Header {
				r.Out.Header[name] = values
			}
		},
		ModifyResponse: func(response *http.Response) error { return redact(response, upstream.Secret) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				modelError(w, http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf("a model call is limited to %d MiB", maxModelRequest>>20))
				return
			}
			modelError(w, http.StatusBadGateway, "api_error", fmt.Sprintf("the host could not reach %s: %v", upstream.URL.Host, err))
		},
	}
	proxy.ServeHTTP(w, request)
}

// redact keeps a server that quotes a key in its refusal from giving it to the box.
func redact(response *http.Response, secret string) error {
	response.Header.Del("Set-Cookie")
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxModelError))
	_ = response.Body.Close()
	body = bytes.ReplaceAll(body, []byte(secret), []byte("[the host's key]"))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

// modelError answers in the shape that agents show to their user.
func modelError(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"type":  "error",
		"error": map[string]string{"type": kind, "message": "agentbox: " + message},
	})
}
