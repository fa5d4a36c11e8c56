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
	"agentbox/internal/environ"
)

const (
	maxModelRequest = 64 << 20
	maxModelError   = 1 << 20
)

var errRefused = errors.New("the login was refused")

// gateway passes a box's model calls on with the host's credential, and streams the answers back.
type gateway struct {
	api agent.API
	// env is nil until a command has handed the relay one for the box.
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
	upstream, err := g.upstream(request)
	if err != nil {
		refuseLogin(w, err)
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
			for _, name := range []string{"Accept-Encoding", "Cookie", "Connection"} {
				r.Out.Header.Del(name)
			}
			upstream.Authorize(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusUnauthorized && upstream.Remedy != "" {
				return errRefused
			}
			return redact(response, upstream.Secret)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errRefused) {
				refuseLogin(w, fmt.Errorf("%s refused %s\n%s", upstream.URL.Host, upstream.Source, upstream.Remedy))
				return
			}
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				modelError(w, http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf("a model call is limited to %d MiB", maxModelRequest>>20))
				return
			}
			modelError(w, http.StatusBadGateway, "api_error", fmt.Sprintf("the host could not reach %s: %v", upstream.URL.Host, err))
		},
	}
	proxy.ServeHTTP(w, request)
}

// upstream finds the credential anew for each call, and so follows a login that the host's agent has renewed.
func (g gateway) upstream(request *http.Request) (agent.Upstream, error) {
	env := g.env()
	if env == nil {
		// The relay's own environment would find the user's logins, but not the base URL that they are meant for.
		return agent.Upstream{}, errors.New("the relay has restarted, and does not know this box's model credential\n" +
			"Run `agentbox attach` or `agentbox status` for it on the host")
	}
	upstream, err := g.api.Upstream(environ.List(env).Get, agent.Accepted(request.Header))
	if errors.Is(err, agent.ErrNoCredential) {
		err = fmt.Errorf("%w\n%s\nThen run `agentbox attach` or `agentbox status` in that shell", err, g.api.HowToGetOne)
	}
	return upstream, err
}

// refuseLogin tells the user what to do on the host. On a 401 an agent would try again for a long
// time, and then advise logging in inside the box.
func refuseLogin(w http.ResponseWriter, err error) {
	modelError(w, http.StatusBadRequest, "authentication_error", err.Error())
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
