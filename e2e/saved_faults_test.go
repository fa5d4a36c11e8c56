//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// busyBox commits in a service and in a job, which both ignore signals. Each logs HEAD once its commit is made.
// The subjects may repeat, because the two git processes share the file that holds the message.
const busyBox = `
	test -e /tmp/busy || cat >/tmp/busy <<-'END'
		trap '' TERM HUP
		while :; do git commit -q --allow-empty -m $1 2>/dev/null && git rev-parse HEAD >>/workspace/$1.log; done
	END
	echo '*.log' >>.git/info/exclude
	printf 'services:\n  busy: {command: "bash /tmp/busy service", restart: always}\n' >agentbox.yaml; agentbox-ctl reload
	setsid bash /tmp/busy job </dev/null >/dev/null 2>&1 &
	if sudo -n true 2>/dev/null; then
		sudo setsid sh -c 'umask 077; trap "" TERM HUP; while :; do echo root >>/workspace/root.txt; done' </dev/null >/dev/null 2>&1 &
	fi
	timeout 60 sh -c 'until test -s job.log && test -s service.log; do sleep 0.1; done'`

func TestDestroyEndsEveryProcessFirst(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		box := app.Create("x")
		box.Sh(busyBox + "\nhead -c 2m /dev/urandom >large")
		// A killed git process leaves such a lock.
		box.Sh("until (set -C; : >.git/index.lock) 2>/dev/null; do :; done")

		// If the work cannot be saved, the box keeps running: its services start again, and git has no locks.
		app.Agentbox("config", "set", "box.landingQuota", "1")
		app.TryAgentbox("destroy", "-y", "x").Fails(1, "still there", "quota")
		box.Sh(`test -z "$(grep -las '/tmp/bus[y].job\|root[.]txt' /proc/[0-9]*/cmdline)"`)
		box.Sh("rm large ./*.log; timeout 60 sh -c 'until test -s service.log; do sleep 0.1; done'")
		want.Equal(t, app.Sh("git for-each-ref refs/agentbox-saved; ls ~/.agentbox/saved"), "")
		app.Agentbox("config", "set", "box.landingQuota", "100")

		box.Sh(busyBox)
		app.Agentbox("destroy", "-y", "x")
		// The logs were read after the refs, so a process that had survived would have added to them.
		saved := app.Sh("git rev-list --all")
		for _, log := range []string{"job.log", "service.log"} {
			made := strings.Fields(app.Sh("tar -xOf " + savedBoxes(app)[0].Files + " workspace/" + log))
			if len(made) == 0 {
				t.Errorf("%s is empty", log)
			}
			expect(t, saved, made...)
		}
	})
}

// killingGit is a git that kills the command which started it, on its nth run.
const killingGit = `#!/bin/sh
echo >>"$HOME/runs"
if [ -n "$KILL_AT" ] && [ "$(wc -l <"$HOME/runs")" -eq "$KILL_AT" ]; then kill -9 $PPID; fi
exec %s "$@"
`

func TestKilledDestroyLosesNothing(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	box := app.Create("x")
	box.Sh(commitFunction + "commit landed; echo '*.log' >.gitignore; echo loose >loose.txt; echo ignored >ideas.log")
	before := box.Sh(wholeWorkspace)
	want.OK(t, os.Chmod(w.Home.Write("killing/git", fmt.Sprintf(killingGit, app.Sh("command -v git"))), 0o755))
	destroy := func(killAt int) rig.Result {
		return app.TrySh(fmt.Sprintf(": >~/runs; KILL_AT=%d PATH=~/killing:$PATH agentbox destroy -y x || exit 1", killAt))
	}
	destroy(0).OK()
	steps := strings.Count(app.Sh("sed s/^/x/ ~/runs"), "x")
	app.Agentbox("restore", "-y", "x")

	// The last steps, which remove the box, are each tried.
	for step := 1; step <= steps; step += max(1, (steps-step)/3) {
		destroy(step)
		app.Agentbox("prune", "-y")
		if len(w.Boxes()) == 0 {
			app.Agentbox("restore", "-y", "x")
		}
		want.Equal(t, box.Sh(wholeWorkspace), before)
		want.Equal(t, app.Sh("agentbox prune --dry-run; git for-each-ref refs/agentbox-saved; ls ~/.agentbox/saved; find .git -name '*.lock'"), "")
	}
}

func TestOnlyOneOfTwoRestoresWins(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Create("x").Sh("echo loose >loose.txt")
	app.Sh("agentbox destroy -y x & agentbox destroy -y x || true; wait")
	want.Equal(t, len(savedBoxes(app)), 1)
	app.Sh("agentbox restore -y x -n y & agentbox restore -y x -n z || true; wait")
	want.Equal(t, len(w.Boxes()), 1)
	want.Equal(t, w.Box(w.Boxes()[0].Name).Sh("cat loose.txt"), "loose")
}

func TestPruneClearsWhatAKilledCheckpointLeaves(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Create("x")
	app.Agentbox("checkpoint", "create", "x", "--name", "deps")
	// These are what a kill leaves before the snapshot is begun, and while its record is written.
	app.Sh(`cd ~/.agentbox/checkpoints; whole=$(ls)
		sed 's/"id": "[0-9a-f]*"/"id": "aaaaaaaaaaaa"/; s/"ready": true/"ready": false/' $whole >aaaaaaaaaaaa.json; touch .aaaaaaaaaaaa.json123`)
	app.Agentbox("prune", "-y")
	want.Equal(t, app.Sh("ls -A ~/.agentbox/checkpoints | wc -l"), "1")
	app.Create("y", "--snapshot", "deps")
}
