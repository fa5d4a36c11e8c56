//go:build e2e

package e2e

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// The service takes a lock that its child inherits, so it cannot start while any process of an earlier run lives.
const servicesFile = `
tasks:
  install: {command: echo >> /tmp/installs, run_once: true}
  greet: {command: 'echo "hello $AGENTBOX_BOX_NAME"'}
services:
  web:
    command: |
      exec 9> /tmp/web.lock; flock -n 9
      sleep 300 &
      printf 'listening \033]0;title\007\n'; touch /tmp/feed; tail -f /tmp/feed
    needs: [install]
    restart: never
    ready_when: {log_match: listening}
    expose: {port: 3000}
`

func mustContain(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("want %q in:\n%s", phrase, output)
		}
	}
}

func TestServicesFromTheHost(t *testing.T) {
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		app.Write("agentbox.yaml", servicesFile)
		box := app.Create("work")

		var units []struct {
			Name, State string
			Port        int
		}
		app.TryAgentbox("wait", "--json").JSON(&units)
		mustContain(t, fmt.Sprint(units), "[{greet done 0} {install done 0} {web ready 3000}]")
		mustContain(t, app.Agentbox("status"), "web, ready, exposes port 3000")
		mustContain(t, app.Agentbox("logs", "greet"), "hello work")
		mustContain(t, app.Agentbox("logs", "work"), `listening \x1b]0;title\x07`)
		app.TryAgentbox("logs", "wbe").Fails(1, "greet, install, web")

		following := app.Terminal("agentbox", "logs", "-f", "-n", "1")
		following.Await("[agentbox] ready")
		box.Sh("echo news >> /tmp/feed")
		following.Await("news")

		app.Agentbox("services", "restart", "web")
		app.Agentbox("wait", "work", "web")

		var loads []struct{ Memory, Processes int }
		app.TryAgentbox("top", "--json").JSON(&loads)
		if len(loads) != 1 || loads[0].Memory < 1<<20 || loads[0].Processes < 3 {
			t.Errorf("top says %+v", loads)
		}
		app.Terminal("agentbox", "top").Await("MiB")

		app.Agentbox("stop")
		mustContain(t, app.Agentbox("top"), "stopped")
		app.TryAgentbox("wait", "--json").JSON(&units)
		mustContain(t, fmt.Sprint(units), "[{greet done 0} {install skipped 0} {web ready 3000}]")
	})
}

func TestAnAgentDrivesTheSupervisor(t *testing.T) {
	t.Parallel()
	box := rig.NewWorldOn(t, "local").Project("app").Create("work")
	write := func(yaml string) { box.Sh("cat > agentbox.yaml <<'END'\n" + yaml + "\nEND") }

	box.TrySh("agentbox-ctl validate").Fails(1, "no such file")
	box.TrySh("agentbox-ctl stop").Fails(2, "agentbox-ctl stop --help")
	write("tasks:\n  install: {comand: x}")
	for _, command := range []string{"validate", "reload", "wait-ready", "status"} {
		box.TrySh("agentbox-ctl "+command).Fails(2, "agentbox.yaml:2:13", `"command"`)
	}

	write("tasks: {install: {command: 'echo no lockfile; exit 4'}}")
	box.TrySh("agentbox-ctl wait-ready").Fails(1, "agentbox-ctl reload")
	mustContain(t, box.Sh("agentbox-ctl validate; agentbox-ctl reload"), "1 task, 0 services", "added: install")
	box.TrySh("agentbox-ctl wait-ready").Fails(1, "task install failed: exited with code 4", "| no lockfile")
	box.TrySh("agentbox-ctl status").Fails(1, "failing: install")

	write("services: {slow: {command: sleep 300, ready_when: {log_match: never}}}")
	box.TrySh("agentbox-ctl reload; agentbox-ctl wait-ready --timeout 50").Fails(3, "not ready after 50ms", "service slow")

	write(servicesFile)
	box.Sh("agentbox-ctl reload; agentbox-ctl wait-ready; agentbox-ctl status")
	mustContain(t, box.Sh("agentbox-ctl run-task install"), "skipped", "--force")
	mustContain(t, box.Sh("agentbox-ctl run-task install --force; wc -l /tmp/installs"), "2 /tmp/installs")
	box.Sh("agentbox-ctl stop web; flock -n /tmp/web.lock true; agentbox-ctl start web; agentbox-ctl wait-ready web")
	box.TrySh("agentbox-ctl restart install").Fails(1, "run-task install")
}

func TestRender(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Write("template", "{{AGENTBOX_BOX_NAME}} {{OTHER}} prod a1 {{AGENTBOX_AUTO_SECRET:db}} {{AGENTBOX_AUTO_SECRET}}\n")
	app.Write("agentbox.yaml", `
replacements: {hosts: [{from: prod, to: "{{AGENTBOX_BOX_HOST}}"}]}
tasks: {env: {command: agentbox-ctl render template --out .env --env --rules hosts --rule-regex 'a(\d) =>b$1 ', run_once: true}}`)
	box := app.Create("work")
	app.Agentbox("wait")

	const secrets = ` ([\w-]{43}) ([\w-]{43})$`
	first := regexp.MustCompile(`^600\nwork {{OTHER}} work.localhost b1` + secrets).FindStringSubmatch(box.Sh("stat -c %a .env; cat .env"))
	second := regexp.MustCompile(`^{{AGENTBOX_BOX_NAME}} x prod a1` + secrets).
		FindStringSubmatch(box.Sh("agentbox-ctl render template --rule '{{OTHER}}=>x' > /tmp/second; cat /tmp/second"))
	if first == nil || second == nil || first[1] != second[1] || first[2] == second[2] {
		t.Errorf("want only the named secret repeated, got %q and %q", first, second)
	}
	mustContain(t, box.Sh("cat /var/lib/agentbox/rendered"), "/workspace/.env\x00", "/var/lib/agentbox/tasks/env\x00", "/tmp/second\x00")
	box.TrySh("agentbox-ctl render template --rules host").Fails(2, "which has hosts")
	box.TrySh("agentbox-ctl render template --rule nonsense").Fails(2, "from=>to")
}

// anotherBuild copies the program with one byte of its build id changed.
func anotherBuild(t *testing.T, w *rig.World) string {
	t.Helper()
	program, err := os.ReadFile(w.Binary())
	if err != nil {
		t.Fatal(err)
	}
	layout, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		t.Fatal(err)
	}
	id := layout.Section(".note.go.buildid")
	program[id.Offset+id.Size/2] ^= 1
	path := w.Home.Mkdir("newer").Join("agentbox")
	// A file that this process had open for writing could be busy in a child of a parallel test.
	w.Home.Run("install", w.Home.Write("patched", string(program)), path)
	return path
}

func TestAnUpgradeDoublesNoUnit(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Write("agentbox.yaml", servicesFile)
	box := app.Create("work")
	app.Agentbox("wait")

	w.Install(anotherBuild(t, w))
	app.Agentbox("wait")
	runs := box.Sh("cd /var/log/agentbox; grep -c ^listening web.log; grep -c ^hello greet.log")
	if runs != "2\n1" {
		t.Errorf("want the service run twice and the task once, got %q", runs)
	}
}

func TestStoppingReachesAServiceUnderSudo(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "docker").Project("app")
	app.Write("agentbox.yaml", `services: {root: {command: "sudo flock /tmp/lock sh -c 'echo up; sleep 300'", ready_when: {log_match: up}}}`)
	app.Create("work").Sh("agentbox-ctl wait-ready; agentbox-ctl stop root; sudo flock -n /tmp/lock true")
}
