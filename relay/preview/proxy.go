package preview

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/link"
	"agentbox/internal/loopback"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// serve answers one request from a browser. It never starts a box, because any web page can send such a request.
func (s *Server) serve(w http.ResponseWriter, request *http.Request, p *previewPort, port int) {
	local := request.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if err := loopback.CheckPeer(local.String(), request.RemoteAddr); err != nil {
		errorPage(w, http.StatusForbidden, "The request was refused: %v.\nA preview opens only for the user who runs agentbox.", err)
		return
	}
	host, _, _ := strings.Cut(strings.ToLower(request.Host), ":")
	id := s.boxAt(p, strings.TrimSuffix(host, "."))
	if id == "" {
		// A DNS rebinding attack ends up here, so the page names no box.
		errorPage(w, http.StatusMisdirectedRequest, "No box is served under this name.\n`agentbox url` gives a box's address.")
		return
	}
	box, err := s.state.Get(id)
	if err != nil {
		errorPage(w, http.StatusNotFound, "The box cannot be found: %v.\n`agentbox ls -g` lists them all.", err)
		return
	}
	if box.State != store.Running {
		errorPage(w, http.StatusServiceUnavailable, "Box %s is %s.\nRun `agentbox start %[1]s`, then reload.", box.Name, box.State)
		return
	}
	if port == 0 {
		if port, err = s.dialer.exposedPort(request.Context(), id); err != nil {
			explainFailure(w, box, port, err)
			return
		}
	}
	if port == 0 {
		errorPage(w, http.StatusServiceUnavailable, "Box %s exposes no service.\n"+
			"Give one `expose:` in agentbox.yaml, or run `agentbox url %[1]s --port PORT`.", box.Name)
		return
	}
	proxy := httputil.ReverseProxy{
		// Keep the browser's Host header, so that it matches Origin and redirects come back to the preview.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = net.JoinHostPort(id, strconv.Itoa(port))
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.SetXForwarded()
		},
		Transport:     s.dialer.transport,
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { explainFailure(w, box, port, err) },
		ErrorLog:      slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	// A server may start its answer while the request is still arriving. HTTP/1 always allows this.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, request)
}

func explainFailure(w http.ResponseWriter, box store.Box, port int, err error) {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case errors.Is(err, link.ErrGatewayPort):
		errorPage(w, http.StatusForbidden, "Refused: %v.\nExpose another port in agentbox.yaml.", link.ErrGatewayPort)
	case refused:
		errorPage(w, http.StatusBadGateway, "Nothing listens on port %d in box %s.\n`agentbox services %[2]s` shows what runs there.", port, box.Name)
	case errors.Is(err, context.DeadlineExceeded):
		errorPage(w, http.StatusGatewayTimeout, "Box %s does not answer.\nRun `agentbox status %[1]s`.", box.Name)
	default:
		errorPage(w, http.StatusBadGateway, "Box %s did not serve the page: %s.\nRun `agentbox status %[1]s`.", box.Name, text.Line(err.Error()))
	}
}

// errorPage responds with plain text that browsers do not cache.
func errorPage(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "agentbox: "+fmt.Sprintf(format, args...), status)
}
