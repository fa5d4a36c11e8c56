package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentbox/internal/rig"
	"agentbox/internal/rig/want"
)

// busyBox commits in a shell, in a job that ignores signals and in a service. Each says so only once the commit is made.
const busyBox = `
	cat >/tmp/busy <<-'END'
		trap '' TERM HUP
		for i in $(seq 100000); do git commit -q --allow-empty -m $1-$i 2>/dev/null && echo $1-$i >>/workspace/$1.log; done
	END
	echo '*.log' >>.git/info/exclude
	printf 'services:\n  busy: {command: "bash /tmp/busy service-$$", restart: always}\n' >agentbox.yaml; agentbox-ctl reload
	setsid bash /tmp/busy job </dev/null >/dev/null 2>&1 &
	if sudo -n true 2>/dev/null; then
		sudo setsid sh -c 'umask 077; trap "" TERM HUP; while :; do echo root >>/workspace/root.txt; done' </dev/null >/dev/null 2>&1 &
	fi
	until test -s job.log && ls service-*.log; do sleep 0.1; done`

func TestDestroyEndsEveryProcessFirst(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		box := app.Create("x")
		box.Sh(busyBox + "\nhead -c 2m /dev/urandom >large")

		// If the work cannot be saved, the box goes on: its services start again, and git has no locks.
		app.Agentbox("config", "set", "box.landingQuota", "1")
		app.TryAgentbox("destroy", "-y", "x").Fails(1, "still there", "quota")
		box.Sh(`agentbox-ctl wait-ready; agentbox-ctl stop busy; ! grep -qs 'busy.job\|root\.tx[t]' /proc/[0-9]*/cmdline --exclude-dir=/proc/$$ || ! pgrep -f '^bash /tmp/busy'`)
		box.Sh("rm large; git commit -q --allow-empty -m usable; test $(ls service-*.log | wc -l) -ge 1")
		want.Equal(t, app.Sh("git for-each-ref refs/agentbox-saved; ls ~/.agentbox/saved"), "")
		app.Agentbox("config", "set", "box.landingQuota", "100")

		box.Sh("rm ./*.log; agentbox-ctl start busy;" + busyBox)
		app.Agentbox("destroy", "-y", "x")
		// The logs were read after the refs, so a process that had lived on would have added to them.
		subjects := strings.Fields(app.Sh("git log --all --format=%s"))
		last := strings.Fields(app.Sh("tar -xOf " + savedBoxes(app)[0].Files + " workspace/job.log | tail -1"))
		want.Equal(t, len(last), 1)
		expect(t, strings.Join(subjects, " ")+" ", last[0]+" ")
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

func TestDiscardWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		rig.Lacking(t, "mounting a small disk needs root")
	}
	for _, full := range []string{"app", ".agentbox"} {
		t.Run(full, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "docker")
			disk := w.Home.Mkdir(full)
			disk.Sh(`mount -t tmpfs -o size=20m,mode=700 tmpfs "$PWD"`)
			t.Cleanup(func() { w.Home.Sh("agentbox relay stop; umount --lazy " + full) })
			app := w.Project("app")
			box := app.Create("x")
			box.Sh(commitFunction + "git checkout -q --detach; commit rewritten")
			app.Agentbox("status", "x")
			box.Sh("git checkout -q agentbox/x")
			app.Agentbox("status", "x")

			disk.TrySh("cat /dev/zero >filler")
			app.TryAgentbox("destroy", "-y", "x").Fails(1, "still there")
			disk.TrySh("cat /dev/zero >>filler")
			app.Agentbox("destroy", "-y", "--discard", "x")
			want.Equal(t, len(w.Boxes()), 0)
			disk.Sh("rm filler")
			app.Agentbox("prune", "-y")
			app.Sh(collectGarbage)
			expect(t, app.Sh(reachable), "rewritten")
			want.Equal(t, len(savedBoxes(app)), 1)
		})
	}
}
