//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"agentbox/e2e/rig"
)

func relayPID(app rig.Dir) int {
	var status struct{ PID int }
	app.TryAgentbox("relay", "status", "--json").JSON(&status)
	return status.PID
}

func killRelay(t *testing.T, app rig.Dir) {
	t.Helper()
	pid := relayPID(app)
	if pid <= 0 {
		t.Fatal("there is no relay to kill")
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

func awaitSh(t *testing.T, dir rig.Dir, script string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if result := dir.TrySh(script); result.Code != 0 {
			return errors.New(result.String())
		}
		return nil
	})
}

func TestHeadlessAgentOutlivesARelayKilledMidStream(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	model := w.ServeModel()
	app := w.Project("app")
	target, _ := url.Parse(model.URL)
	streaming := make(chan struct{})
	var first sync.Once
	stalling := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		stall := false
		first.Do(func() { stall = true })
		if !stall {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(out, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		out.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(out, "event: ping\ndata: {\"type\": \"ping\"}\n\n")
		out.(http.Flusher).Flush()
		close(streaming)
		<-r.Context().Done()
	}))
	defer stalling.Close()
	w.Setenv("ANTHROPIC_BASE_URL", stalling.URL)

	var answer strings.Builder
	run := app.Command("agentbox", "claude", "-y", "-n", "x", "--provider", "local", "--", "-p", "@@sh git commit --allow-empty -m after @@say Survived.")
	run.Stdout = &answer
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	<-streaming
	killRelay(t, app)
	if err := run.Wait(); err != nil || answer.String() != "Survived.\n" {
		t.Errorf("got %q, %v", answer.String(), err)
	}
	expect(t, app.Sh("git log -1 --format=%s agentbox/x"), "after")
}

func TestInterruptedPushIsNeverReportedAsSuccessful(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testing.T, rig.Dir){
		"relay killed": killRelay,
		"box paused":   func(_ *testing.T, app rig.Dir) { app.Agentbox("pause"); app.Agentbox("unpause") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "local")
			app := w.Project("app")
			origin := w.ServeGitByPath().Publish(app, "app")
			origin.Write("hooks/pre-receive", "#!/bin/sh\ntest -e armed || exit 0\nmv armed held\nfor i in $(seq 600); do test -e held || break; sleep 0.1; done\nexit 1\n")
			origin.Sh("touch armed")
			box := app.Create("x")
			commit := box.Sh(commitFunction + "commit one; setsid sh -c 'git push; echo exit $?' </dev/null >/tmp/log 2>&1 &")
			awaitSh(t, origin, "test -e held")
			fault(t, app)
			awaitSh(t, app, "agentbox shell -- grep exit /tmp/log")
			origin.Sh("rm held")
			if printed := box.Sh("cat /tmp/log; git branch -r"); !strings.Contains(printed, "may or may not") || strings.Contains(printed, "exit 0") || strings.Contains(printed, "agentbox/x") {
				t.Errorf("git printed:\n%s", printed)
			}
			box.Sh("git push")
			origin.AwaitRef("agentbox/x", commit)
		})
	}
}

// engineProxy is a proxy between agentbox and the real engine, so that it can be cut.
type engineProxy struct {
	socket, engine string
	mu             sync.Mutex
	open           []io.Closer
}

func (e *engineProxy) keep(closers ...io.Closer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open = append(e.open, closers...)
}

func (e *engineProxy) connect(t *testing.T) {
	listener, err := net.Listen("unix", e.socket)
	if err != nil {
		t.Fatal(err)
	}
	e.keep(listener)
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.(*net.UnixConn).CloseWrite()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if engine, err := net.Dial("unix", e.engine); err == nil {
				e.keep(client, engine)
				go pour(client, engine)
				go pour(engine, client)
			}
		}
	}()
}

func (e *engineProxy) cut() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, open := range e.open {
		open.Close()
	}
	e.open = nil
}

func TestLinksReconnectAfterAnEngineOutage(t *testing.T) {
	t.Parallel()
	engine := rig.Docker(t)
	proxy := &engineProxy{engine: strings.TrimPrefix(engine, "unix://")}
	t.Cleanup(proxy.cut)
	w := rig.NewWorldOn(t, "docker")
	proxy.socket = w.Root.Join("proxy.sock")
	proxy.connect(t)
	w.Setenv("DOCKER_HOST", "unix://"+proxy.socket)
	app := w.Project("app")
	box := app.Create("x")
	docker := "docker -H " + engine
	container := " agentbox-" + box.Status().ID
	commit := func(message string) string {
		return app.Sh(docker + " exec -u vscode -w /workspace" + container + " sh -c 'git commit -q --allow-empty -m " + message + "; git rev-parse HEAD'")
	}
	outage := func(meanwhile func()) {
		app.Sh(": >~/.agentbox/relay.log")
		proxy.cut()
		awaitSh(t, app, "grep dial ~/.agentbox/relay.log")
		meanwhile()
		proxy.connect(t)
	}

	// The engine's containers run on, as with live-restore.
	box.Sh("tmux new-session -d -s mine sleep 600")
	var tip string
	outage(func() { tip = commit("first") })
	app.AwaitRef("agentbox/x", tip)
	box.Sh("tmux has-session -t mine")

	// Now the containers stop with the engine.
	outage(func() { tip = commit("second"); app.Sh(docker + " stop" + container) })
	app.AwaitRef("agentbox/x", tip)
}

func TestNewerProgramTakesOverAndKeepsTheKey(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	model := w.ServeModel()
	app := w.Project("app")
	box := app.Create("x")
	before := relayPID(app)
	newer := w.Home.Mkdir("newer").Join("agentbox")
	app.Run("cp", w.Binary(), newer)

	const call = `curl -sS -o /dev/null -d '{"messages": []}' $ANTHROPIC_BASE_URL/v1/messages`
	app.Run("env", "-u", "ANTHROPIC_API_KEY", "-u", "ANTHROPIC_BASE_URL", newer, "shell", box.Name, "--", "sh", "-c", call)
	if requests := model.Requests(); relayPID(app) == before || len(requests) != 1 || requests[0].Header.Get("X-Api-Key") != model.Key {
		t.Errorf("the relay is %d, was %d, and the model got %v", relayPID(app), before, requests)
	}
}

func TestNoisyBoxStarvesNoOther(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	noisy := app.Create("noisy")
	quiet := app.Create("quiet")
	noisy.Sh(`setsid bash -c 'for i in $(seq 400); do exec {fd}<>/dev/tcp/127.0.0.1/7787; printf "POST /git HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n[" >&$fd; done
		touch /tmp/flooded; sleep 600' </dev/null >/dev/null 2>&1 &
		until test -e /tmp/flooded; do sleep 0.1; done`)
	commit := quiet.Sh(commitFunction + "commit one; git push -q")
	app.AwaitRef("agentbox/quiet", commit)
	origin.AwaitRef("agentbox/quiet", commit)
}
