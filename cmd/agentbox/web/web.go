// Package web is the inbox in a browser.
//
// Each thing that it shows is one function, served as a page at its path and as JSON under /api/v1.
// Each thing that it does is a JSON route, which the pages' forms call.
package web

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"time"

	"agentbox/app"
)

const api = "/api/v1"

//go:embed pages static
var assets embed.FS

// Server is one run of `agentbox web`.
type Server struct {
	App *app.App
	// UI receives the notices. It must not ask.
	UI app.UI
	// Project is the one that the form for a new task offers first, if any.
	Project string
	*Listener

	pages *template.Template
}

// Serve runs until ctx ends.
func (s *Server) Serve(ctx context.Context) (err error) {
	if s.pages, err = parsePages(s.root); err != nil {
		return err
	}
	routes := http.NewServeMux()
	for pattern, handler := range s.routes() {
		routes.Handle(pattern, handler)
	}
	server := &http.Server{
		Handler:           s.authenticate(routes),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	listener := s.socket
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /{$}":                  s.asPage(view{name: "inbox", load: s.inbox}),
		"GET /boxes/{box}/terminal": s.asPage(view{name: "terminal", load: s.terminalPage}),
		"GET /":                     s.asPage(view{name: "missing", load: func(*request) (any, error) { return nil, errNoPage }}),
		"GET /static/":              http.FileServerFS(assets),

		"GET " + api + "/":                      s.asJSON(func(*request) (any, error) { return nil, errNoPage }),
		"GET " + api + "/boxes/{box}":           s.asJSON(func(r *request) (any, error) { return r.report, nil }),
		"POST " + api + "/tasks":                s.asJSON(s.queueTask),
		"POST " + api + "/boxes/{box}/{action}": s.asJSON(s.act),
		"PUT " + api + "/boxes/{box}/file":      s.asJSON(s.upload),
		"GET " + api + "/boxes/{box}/file":      s.asStream(s.download),
		"GET " + api + "/boxes/{box}/terminal":  s.asStream(s.terminal),
		"GET " + api + "/usage.csv":             s.asStream(s.usageCSV),
		"GET " + api + "/events":                s.asStream(s.events),
	}
	for _, v := range []view{
		{path: "/inbox", name: "inbox", load: s.inbox},
		{path: "/boxes", name: "boxes", load: s.boxes},
		{path: "/usage", name: "usage", load: s.usage},
		{path: "/audit", name: "audit", load: s.audit},
		{path: "/boxes/{box}/conversation", name: "conversation", load: s.conversation},
		{path: "/boxes/{box}/changes", name: "changes", load: s.changes},
		{path: "/boxes/{box}/files", name: "files", load: s.files},
		{path: "/boxes/{box}/services", name: "services", load: s.services},
	} {
		routes["GET "+v.path] = s.asPage(v)
		routes["GET "+api+v.path] = s.asJSON(v.load)
	}

	return routes
}
