//go:build e2e

package e2e

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig"
)

//go:embed testdata/access-server.js
var accessServer string

// accessYAML runs one server on each loopback address, and exposes the one on the given port.
// An engine may give its containers no IPv6, so ::1 is left to the local provider.
func accessYAML(w *rig.World, exposed int) string {
	addresses := []string{"127.0.0.1", "::1"}
	if w.Provider == "docker" {
		addresses[1] = addresses[0]
	}
	yaml := "services:\n"
	for i, address := range addresses {
		yaml += fmt.Sprintf("  web%d:\n    command: \"node server.js %s %[1]d\"\n", 3000+i, address)
		if 3000+i == exposed {
			yaml += fmt.Sprintf("    expose: {port: %d}\n", exposed)
		}
	}
	return yaml
}

// servingBox makes a box whose pages start with its name.
func servingBox(w *rig.World, app rig.Dir, name string) rig.Box {
	app.Write("server.js", accessServer)
	app.Write("agentbox.yaml", accessYAML(w, 3000))
	app.Write("mark", name)
	return app.Create(name)
}

// browse resolves every host name to loopback, as a browser does with those under localhost.
func browse(address string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	transport := &http.Transport{DisableKeepAlives: header == nil, ResponseHeaderTimeout: time.Minute}
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", "127.0.0.1:"+request.URL.Port())
	}
	if header == nil {
		request.Header = http.Header{}
	}
	return transport.RoundTrip(request)
}

func awaitPage(t *testing.T, address string, status int, phrase string) {
	t.Helper()
	rig.Eventually(t, func() error {
		response, err := browse(address, nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != status || !strings.Contains(string(body), phrase)) {
			err = fmt.Errorf("%s gave %s %q, want %d and %q", address, response.Status, body, status, phrase)
		}
		return err
	})
}

func TestPreview(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		box := servingBox(w, app, "web")
		address := app.Agentbox("url", "--print")
		awaitPage(t, address+"/a%2Fb?q=1;2", 200, "web 3000 /a%2Fb?q=1;2")
		expectStreaming(t, address)
		expectWebSocket(t, address)

		awaitPage(t, app.Agentbox("url", "--print", "--port", "3001"), 200, "web 3001")
		awaitPage(t, app.Agentbox("url", "--print", "--port", "3002"), 502, "Nothing listens on port 3002")
		app.TryAgentbox("url", "--port", "7787").Fails(1, "model key")
		app.TryAgentbox("url", "--port", "65536").Fails(2, "not a port")
		for _, host := range []string{"localhost", "127.0.0.1", "other.localhost", "web.localhost.example.com"} {
			awaitPage(t, strings.Replace(address, "web.localhost", host, 1), 421, "No box is served")
		}

		reload := func(yaml string) { box.Sh("cat > agentbox.yaml <<'END'\n" + yaml + "END\nagentbox-ctl reload") }
		reload("services:\n  web:\n    command: sleep 600\n    expose: {port: 7787}\n")
		awaitPage(t, address+"/anthropic/v1/models", 403, "model key")
		reload(accessYAML(w, 0))
		awaitPage(t, address, 503, "exposes no service")
		app.TryAgentbox("url").Fails(1, "exposes no service", "--port")
		reload(accessYAML(w, 3001))
		awaitPage(t, address, 200, "web 3001")

		app.Agentbox("pause")
		awaitPage(t, address, 503, "paused.\nRun `agentbox start web`")
		app.Agentbox("relay", "stop")
		app.Agentbox("start", "web")
		awaitPage(t, address, 200, "web 3001")
	})
}

func expectStreaming(t *testing.T, address string) {
	t.Helper()
	response, err := browse(address+"/events", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	// The server sends its last line only when told to, which is after the first has arrived.
	events := bufio.NewReader(response.Body)
	if line, err := events.ReadString('\n'); line != "first\n" {
		t.Fatalf("the stream began with %q, %v", line, err)
	}
	awaitPage(t, address+"/finish", 200, "/finish")
	if rest, err := io.ReadAll(events); string(rest) != "last\n" || err != nil {
		t.Errorf("the stream ended with %q, %v", rest, err)
	}
}

func expectWebSocket(t *testing.T, address string) {
	t.Helper()
	response, err := browse(address, http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"},
		"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"dGhlIHNhbXBsZSBub25jZQ=="},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	socket, upgraded := response.Body.(io.ReadWriter)
	if !upgraded || response.Header.Get("Sec-Websocket-Accept") != "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" {
		t.Fatalf("no WebSocket: %s %v", response.Status, response.Header)
	}
	// A text frame of two bytes, under a mask of zeros.
	if _, err := io.WriteString(socket, "\x81\x82\x00\x00\x00\x00hi"); err != nil {
		t.Fatal(err)
	}
	echo := make([]byte, 4)
	if _, err := io.ReadFull(socket, echo); string(echo) != "\x81\x02hi" {
		t.Errorf("the echo was %q, %v", echo, err)
	}
}

func TestPreviewsOfSeveralBoxes(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	addresses := map[string]string{}
	for _, name := range []string{"My_App.v2", "My-App-v2"} {
		servingBox(w, app, name)
		addresses[name] = app.Agentbox("url", name, "--print")
	}
	for name, address := range addresses {
		awaitPage(t, address, 200, name+" 3000")
	}

	w.Setenv("BROWSER", "absent:"+w.Root.Write("browser", "#!/bin/sh\necho \"$@\" > opened\n")+" --new %s")
	address := app.Agentbox("url", "My-App-v2")
	rig.Eventually(t, func() error {
		if opened := app.Try("cat", "opened").Stdout; opened != "--new "+address+"\n" {
			return fmt.Errorf("the browser was given %q", opened)
		}
		return nil
	})

	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() != "my-app-v2.localhost" {
		t.Fatalf("the address is %s, %v", address, err)
	}
	app.Agentbox("relay", "stop")
	squatter, err := net.Listen("tcp", "127.0.0.1:"+parsed.Port())
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	moved := app.Agentbox("url", "My-App-v2", "--print")
	if moved == address {
		t.Fatalf("%s belongs to another program now", address)
	}
	awaitPage(t, moved, 200, "My-App-v2 3000")
	w.Box("My-App-v2").Destroy()
	awaitPage(t, moved, 421, "No box is served")
}

func TestForward(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node", "curl")
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	box := servingBox(w, app, "web")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the host") })}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	app.TryAgentbox("forward", port+":3000").Fails(1, "port "+port+" is taken on this machine")
	app.TryAgentbox("forward", "7787").Fails(2, "model key")
	app.TryAgentbox("forward", "0.0.0.0:80:80").Fails(2, "loopback")
	app.TryAgentbox("forward", "web").Fails(2, "HOSTPORT:BOXPORT")

	reverse := app.Terminal("bash", "-c", "agentbox forward 1 -R "+port+`:4000; echo "exit code $?"; read`)
	reverse.Await("until Ctrl+C")
	reachHost := func() error {
		if got := box.TrySh("curl -sS --noproxy '*' localhost:4000"); got.Stdout != "the host" {
			return fmt.Errorf("%v", got)
		}
		return nil
	}
	rig.Eventually(t, reachHost)
	app.TryAgentbox("forward", "-R", port+":4000").Fails(1, "port 4000 is taken in box web")

	var relay struct{ PID int }
	app.TryAgentbox("relay", "status", "--json").JSON(&relay)
	app.Sh(fmt.Sprint("kill -9 ", relay.PID))
	rig.Eventually(t, reachHost)
	reverse.Press("C-c")
	reverse.Await("exit code 0")

	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	forward := app.Terminal(w.Binary(), "forward", "web", port+":3001")
	forward.Await("until Ctrl+C")
	awaitPage(t, "http://localhost:"+port, 200, "web 3001")
	app.Agentbox("pause")
	forward.Await("box web was paused")
}
