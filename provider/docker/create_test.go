package docker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestAnEngineLostAfterItMadeTheContainerLeavesSomethingToDestroy(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.SetKeepAlivesEnabled(false)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_ = server.Listener.Close()
		}
		// This response suits an image, a volume and a new container.
		fmt.Fprintf(w, `{"Id": "made", "Labels": {%q: "serial"}}`, labelSerial)
	})
	server.Start()
	defer server.Close()
	dir := t.TempDir()
	write(t, dir+"/filled-serial", "")
	p, err := Open(provider.Config{Place: "tcp://" + server.Listener.Addr().String(), Dir: dir, Guest: providertest.NewBuild(""), Progress: io.Discard})
	want.OK(t, err)

	err = p.Create(t.Context(), provider.Spec{ID: "id"})
	want.Says(t, err, "start the container", "no Docker engine answers")
	want.Equal(t, errors.Is(err, provider.ErrUnavailable), false)
}
