package relay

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
	"agentbox/provider"
)

// serve answers one request from a browser. It never wakes a box, which any web page could then do.
func (p *previews) serve(w http.ResponseWriter, request *http.Request, d *door, port int) {
	local := request.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if err := loopback.CheckPeer(local.String(), request.RemoteAddr); err != nil {
		page(w, http.StatusForbidden, "The request was refused: %v.\nA preview opens only for the user who runs agentbox.", err)
		return
	}
	host, _, _ := strings.Cut(strings.ToLower(request.Host), ":")
	id, known := p.boxAt(d, strings.TrimSuffix(host, "."))
	if !known {
		// A site that points its own name at this machine arrives here, and learns of no box.
		page(w, http.StatusMisdirectedRequest, "No box is served under this name.\n`agentbox url` gives a box's address.")
		return
	}
	box, err := p.relay.Store.Get(id)
	if err != nil {
		page(w, http.StatusNotFound, "The box cannot be found: %v.\n`agentbox ls -g` lists them all.", err)
		return
	}
	if box.State != provider.Running {
		page(w, http.StatusServiceUnavailable, "Box %s is %s.\nRun `agentbox start %[1]s`, then reload.", box.Name, box.State)
		return
	}
	if port == 0 {
		if port, err = p.dials.exposedPort(request.Context(), id); err != nil {
			explainFailure(w, box, port, err)
			return
		}
	}
	if port == 0 {
		page(w, http.StatusServiceUnavailable, "Box %s exposes no service.\nGive one `expose:` in agentbox.yaml, or run `agentbox url %[1]s --port PORT`.", box.Name)
		return
	}
	proxy := httputil.ReverseProxy{
		// Host stays as the browser sent it, so that it agrees with Origin, and redirects lead back here.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = net.JoinHostPort(id, strconv.Itoa(port))
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.SetXForwarded()
		},
		Transport:     p.dials.transport,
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
		page(w, http.StatusForbidden, "Refused: %v.\nExpose another port in agentbox.yaml.", link.ErrGatewayPort)
	case refused:
		page(w, http.StatusBadGateway, "Nothing listens on port %d in box %s.\n`agentbox services %[2]s` shows what runs there.", port, box.Name)
	case errors.Is(err, context.DeadlineExceeded):
		page(w, http.StatusGatewayTimeout, "Box %s does not answer.\nRun `agentbox status %[1]s`.", box.Name)
	default:
		page(w, http.StatusBadGateway, "Box %s gave no page: %s.\nRun `agentbox status %[1]s`.", box.Name, text.Line(err.Error()))
	}
}

// page answers with plain text that no browser keeps.
func page(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "agentbox: "+fmt.Sprintf(format, args...), status)
}
