//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// loseFunction removes loose objects, as a `git prune` that raced with a landing does.
const loseFunction = `lose() { for id in $(git rev-parse "$@"); do rm .git/objects/${id:0:2}/${id:2}; done; }; `

const usersGitWorks = "git fsck --no-dangling --no-progress; git pull -q origin main; "

func TestGarbageCollectionDuringALandingLosesNothing(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	// This git runs gc at the worst moment: after the objects have arrived, and before their refs are set.
	realGit, err := exec.LookPath("git")
	want.OK(t, err)
	w.Home.Write("bin/git", `#!/bin/sh
[ "$1" != update-ref ] || [ ! -e "$GIT_DIR/race" ] || { `+realGit+` gc -q --prune=now; echo >>"$GIT_DIR/race"; }
exec `+realGit+` "$@"
`)
	w.AddPath(w.Home.Join("bin"))
	app := w.Project("app")
	box := app.Create("x")
	app.Sh("touch .git/race")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit one"))
	app.Agentbox("status")
	app.Sh(`test -s .git/race; rm .git/race; git fsck --no-dangling; test -z "$(find .git/objects -name '*.keep')"`)

	// And now a real race. No ref may lead to a missing object at any moment.
	collector := app.Command("bash", "-ec", `until [ -e .git/enough ]; do git gc -q --prune=now || true; git rev-list --objects --quiet --glob=refs/agentbox; done`)
	want.OK(t, collector.Start())
	last := box.Sh(commitFunction + "for i in $(seq 30); do commit c$i >/dev/null; sleep 0.03; done; git rev-parse HEAD")
	app.AwaitRef("agentbox/x", last)
	app.Sh("touch .git/enough")
	want.OK(t, collector.Wait())

	// With no gc running, a commit leaves no pack behind.
	packs := app.Sh("git gc -q; ls .git/objects/pack")
	box.Sh(commitFunction + "commit calm")
	app.Agentbox("status")
	want.Equal(t, app.Sh("git fsck --no-dangling; ls .git/objects/pack"), packs)
}

func TestMissingObjectsAreFetchedAgainFromARunningBox(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	box.Sh(commitFunction + "commit one; commit two")
	app.Agentbox("status")

	// Any command repairs them.
	app.Sh(loseFunction + "lose agentbox/x agentbox/x~:one.txt")
	app.Agentbox("audit", "x")
	app.Sh(usersGitWorks)

	// So does the next landing.
	app.Sh(loseFunction + "lose agentbox/x")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit three"))
	app.Agentbox("status")

	// So does the relay, with no command.
	app.Sh(loseFunction + "lose agentbox/x~^{tree}")
	rig.Eventually(t, func() error {
		if result := app.TrySh(usersGitWorks); result.Code != 0 {
			return errors.New(result.String())
		}
		return nil
	})

	// A commit that the box has also lost is removed from the refs and their reflogs.
	amended := box.Sh("git rev-parse HEAD")
	kept := box.Sh("git commit -q --amend -m kept; " + collectGarbage + "git rev-parse HEAD")
	app.Agentbox("status")
	app.Sh(loseFunction + "lose " + amended)
	app.Agentbox("status")
	want.Equal(t, app.Sh(usersGitWorks+"git gc -q; git rev-parse agentbox/x"), kept)
}

func TestRefsOfAStoppedBoxRollBackToCompleteCommits(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	other := app.Create("y")
	first := box.Sh(commitFunction + "commit one")
	app.AwaitRef("agentbox/x", first)
	dropped := box.Sh(commitFunction + "commit two")
	app.AwaitRef("agentbox/x", dropped)
	last := box.Sh("git commit -q --amend -m again; git rev-parse HEAD")
	other.Sh(commitFunction + "commit other")
	app.Agentbox("stop", "x")
	app.Agentbox("stop", "y")

	app.Sh(loseFunction + "lose agentbox/x agentbox/x:two.txt agentbox/y")
	app.Agentbox("status", "x")
	want.Equal(t, box.Status().State, "stopped")
	want.Equal(t, app.Sh(usersGitWorks+collectGarbage+"git rev-parse agentbox/x"), first)

	app.Agentbox("start", "x")
	app.AwaitRef("agentbox/x", last)
	app.AwaitRef("refs/agentbox/x/dropped/"+dropped, dropped)

	// A commit of the user's never leaves the branch.
	users := app.Sh("git update-ref refs/heads/agentbox/x $(git commit-tree -p agentbox/x -m mine agentbox/x^{tree}); git rev-parse agentbox/x")
	app.Agentbox("stop", "x")
	app.Sh(loseFunction + "lose " + last)
	expect(t, app.TryAgentbox("status", "x").Stderr, "commits of yours", "agentbox start x")
	app.Agentbox("start", "x")
	app.Agentbox("status", "x")
	want.Equal(t, app.Sh(usersGitWorks+"git rev-parse agentbox/x"), users)
}

func TestQuotaMessageNamesTheFile(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("git lfs install; git lfs track '*.bin'; head -c 4000000 /dev/zero >mine; git add -A; git commit -qm lfs")
	box := app.Create("x")
	app.Agentbox("config", "set", "box.landingQuota", "1")
	box.Sh(`head -c 2000000 /dev/urandom >"src/big one"; git add -A; git commit -qm big; git rm -q "src/big one"; git commit -qm gone`)
	expect(t, app.Agentbox("status"), "box.landingQuota", "could not land is src/big one (1.9 MiB)")
	box.Sh("head -c 3000000 /dev/urandom >data.bin; git add -A; git commit -qm larger")
	expect(t, app.Agentbox("status"), "could not land is data.bin (2.9 MiB)")
}
