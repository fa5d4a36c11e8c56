package rig

import (
	_ "embed"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
)

//go:embed offline.js
var offlineScript string

// Offline returns a command line that runs argv on the host with no route out: its loopback has
// the model, at the usual address, and nothing else. Files and unix sockets are the host's.
// Pass it to Dir.Try or Dir.Terminal. A relay that argv should use must already be running,
// or it would start in there too.
func (w *World) Offline(model *Model, argv ...string) []string {
	w.t.Helper()
	Bubblewrap(w.t)
	Need(w.t, "node")
	dir, err := os.MkdirTemp(w.Root.Path, "offline")
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	socket := dir + "/model.sock"
	w.serveOn(socket, model)

	sandbox := []string{"bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"}
	if os.Getuid() == 0 { // Claude Code refuses to skip permissions for root
		sandbox = append(sandbox, "--unshare-user", "--uid", "1000", "--gid", "1000")
	}
	quiet := []string{
		"env", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	}
	port := model.URL[strings.LastIndex(model.URL, ":")+1:]
	return slices.Concat(sandbox, quiet, []string{"node", "-e", offlineScript, "--", port, socket}, argv)
}

func (w *World) serveOn(socket string, handler http.Handler) {
	w.t.Helper()
	listener, err := net.Listen("unix", socket)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: timeout}
	ended := make(chan error)
	go func() { ended <- server.Serve(listener) }()
	w.t.Cleanup(func() {
		server.Close()
		if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
			w.t.Errorf("serve %s: %v", socket, err)
		}
	})
}
