package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/internal/guestapi"
	"agentbox/schema"
)

// fixture is a supervisor whose folders are all temporary.
type fixture struct {
	*Supervisor
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixtureWith(t, Config{Workspace: t.TempDir(), LogDir: t.TempDir(), MarkerDir: t.TempDir(), BootDir: t.TempDir()})
}

func fixtureWith(t *testing.T, config Config) fixture {
	b := fixture{Supervisor: New(config), t: t}
	t.Cleanup(b.Close)
	return b
}

// TestMain leaves units nothing of the machine's environment but its PATH.
func TestMain(m *testing.M) {
	path := os.Getenv("PATH")
	os.Clearenv()
	if err := errors.Join(os.Setenv("PATH", path), os.Setenv("HOME", "/nonexistent")); err != nil {
		panic(err)
	}
	m.Run()
}

func (b fixture) apply(yaml string) string {
	b.t.Helper()
	file, err := schema.Parse("test", []byte(yaml))
	b.ok(err)
	report, err := b.Apply(file)
	b.ok(err)
	return report.String()
}

func (b fixture) ok(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b fixture) wait(units ...string) error {
	late, err := b.Wait(context.Background(), guestapi.WaitRequest{Units: units, Timeout: guestapi.Timeout(time.Minute)})
	if late != "" {
		b.t.Fatal(late)
	}
	return err
}

func (b fixture) fails(err error, phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			b.t.Errorf("want an error with %q, got %v", phrase, err)
		}
	}
}

func (b fixture) equal(got, want any) {
	b.t.Helper()
	if got != want {
		b.t.Errorf("got %#v, want %#v", got, want)
	}
}

func (b fixture) unit(name string) guestapi.Unit {
	units := b.Units()
	return units[slices.IndexFunc(units, func(u guestapi.Unit) bool { return u.Name == name })]
}

func (b fixture) until(name string, holds func(guestapi.Unit) bool) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		if u := b.unit(name); !holds(u) {
			return fmt.Errorf("%+v", u)
		}
		return nil
	})
}

func (b fixture) read(name string) string {
	b.t.Helper()
	content, err := os.ReadFile(filepath.Join(b.config.Workspace, name))
	b.ok(err)
	return string(content)
}

func TestNeedsOrderUnitsAndOthersStartTogether(t *testing.T) {
	b := newFixture(t)
	b.apply(`
tasks:
  left: {command: "touch left; until [ -e right ]; do sleep 0.01; done; echo both >> order"}
  right: {command: "touch right; until [ -e left ]; do sleep 0.01; done; echo both >> order"}
  last: {command: 'echo $AGENTBOX_UNIT $N >> order', needs: [web], env: {N: 010}}
services:
  web:
    command: 'echo web >> order; printf "\033[1mready\033[0m now"; sleep 300'
    needs: [left, right]
    ready_when: {log_match: ^ready now}`)
	b.ok(b.wait())
	b.equal(b.read("order"), "both\nboth\nweb\nlast 010\n")
}

func TestAFailedTaskBlocksItsDependentsUntilAReloadRetriesIt(t *testing.T) {
	b := newFixture(t)
	const file = `
tasks:
  install: {command: "cat lockfile"}
  build: {command: "true", needs: [install]}`
	b.apply(file)
	b.fails(b.wait("build"), "task install failed: exited with code 1", "| cat: lockfile")
	b.fails(errors.New(b.unit("install").Detail), "exited with code 1; last output: cat: lockfile")
	b.equal(b.unit("build").Detail, "needs install")
	b.fails(b.wait("biuld"), "this box has build, install")

	b.ok(os.WriteFile(filepath.Join(b.config.Workspace, "lockfile"), nil, 0o600))
	b.equal(b.apply(file), "retried: install")
	b.ok(b.wait())
}

func TestRunOnce(t *testing.T) {
	b := newFixture(t)
	const file = `
tasks:
  marked: {command: "echo >> marked", run_once: true}
  checked: {command: "echo >> checked", run_once: {check: "test -e checked"}}
  always: {command: "echo >> always"}`
	boot := func(file string, want [3]int) {
		t.Helper()
		b.Close()
		b = fixtureWith(t, b.config)
		b.apply(file)
		b.ok(b.wait())
		b.equal([3]int{len(b.read("marked")), len(b.read("checked")), len(b.read("always"))}, want)
	}
	boot(file, [3]int{1, 1, 1})
	boot(file, [3]int{1, 1, 1}) // An upgrade keeps BootDir.
	b.ok(os.RemoveAll(b.config.BootDir))
	boot(file, [3]int{1, 1, 2})
	b.equal(b.unit("marked").State, guestapi.Skipped)

	b.ok(b.Control(t.Context(), guestapi.UnitAction{Action: guestapi.ForceTask, Unit: "checked"}))
	b.ok(b.wait())
	boot(strings.Replace(file, ">> marked", ">>marked", 1), [3]int{2, 2, 2})
}

func TestReloadTouchesOnlyWhatChanged(t *testing.T) {
	b := newFixture(t)
	service := func(name, rest string) string {
		return fmt.Sprintf("  %s: {command: 'echo up; sleep 300', ready_when: {log_match: up}, %s}\n", name, rest)
	}
	b.apply("services:\n" + service("same", "") + service("edited", "") + service("gone", ""))
	b.ok(b.wait())
	same := b.unit("same").PID
	edited := b.unit("edited").PID

	report := b.apply("services:\n" + service("same", "") + service("edited", "env: {A: b}") + service("manual", "autostart: false"))
	b.equal(report, "added: manual\nchanged: edited\nremoved: gone")
	b.ok(b.wait())
	b.equal(b.unit("same").PID, same)
	b.equal(b.unit("edited").PID == edited, false)
	b.fails(b.wait("manual"), "autostart is off", "agentbox-ctl start manual")
}

func TestRestartPolicies(t *testing.T) {
	b := newFixture(t)
	b.apply(`
services:
  looping: {command: "echo boom; exit 3", backoff: {initial_ms: 50, max_ms: 100}}
  never: {command: "kill -9 $$", restart: never}
  clean: {command: "true"}
  always: {command: "true", restart: always, backoff: {initial_ms: 50}}
  lost: {command: "true", cwd: nowhere, restart: never}
  database: {image: postgres}`)
	b.fails(b.wait("looping"), "exited with code 3; restarts in 100ms", "| boom")
	b.until("looping", func(u guestapi.Unit) bool {
		return u.Detail == "exited with code 3; restarts in 100ms; last output: boom"
	})
	b.fails(b.wait("never"), "crashed: ended by signal 9")
	b.equal(b.unit("never").Detail, "ended by signal 9 (killed)")
	b.fails(b.wait("clean"), "stay in the foreground")
	b.fails(b.wait("lost"), "nowhere, is not a folder")
	b.fails(b.wait("database"), "--docker")
	b.until("always", func(u guestapi.Unit) bool { return u.Restarts >= 2 })
	b.equal(b.unit("clean").Restarts+b.unit("never").Restarts+b.unit("database").Restarts, 0)
}

func TestProbes(t *testing.T) {
	b := newFixture(t)
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer server.Close()
	b.apply(fmt.Sprintf(`
services:
  port: {command: sleep 300, ready_when: {port: %d}}
  expected: {command: sleep 300, ready_when: {http: %q, expect_status: 503}}
  sick: {command: sleep 300, ready_when: {http: %[2]q, interval_ms: 20, timeout_ms: 1000, on_timeout: mark_unhealthy}}
  silent: {command: sleep 300, restart: never, ready_when: {log_match: sleep, timeout_ms: 100}}`,
		server.Listener.Addr().(*net.TCPAddr).Port, server.URL))
	b.ok(b.wait("port", "expected"))
	b.fails(b.wait("silent"), "crashed: waited 100ms for output that matches /sleep/")
	b.equal(b.unit("silent").PID, 0)
	b.fails(b.wait("sick"), "is unhealthy", "503")
	status.Store(http.StatusNoContent)
	b.until("sick", func(u guestapi.Unit) bool { return u.State == guestapi.Ready })
}

func TestLogsAreBounded(t *testing.T) {
	b := newFixture(t)
	b.apply(`tasks: {noisy: {command: "seq 2000000"}}`)
	b.ok(b.wait())
	files, err := os.ReadDir(b.config.LogDir)
	b.ok(err)
	b.equal(len(files), 2)
	for _, file := range files {
		info, err := file.Info()
		b.ok(err)
		b.equal(info.Size() <= maxLog, true)
	}
	var out strings.Builder
	b.ok(b.Logs(t.Context(), guestapi.LogRequest{Lines: 3}, &out))
	b.equal(out.String(), "1999999\n2000000\n[agentbox] done\n")
}
