//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// teammate commits a file on a branch of the repository that the prelude's `origin` clones.
func teammate(app rig.Dir, branch, file string) {
	app.Sh(checkoutPrelude + "cd ../origin; git checkout -q " + branch + "; touch " + file + "; commit " + file + "; git checkout -q main")
}

func expectNone(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(output, phrase) {
			t.Errorf("%q is in:\n%s", phrase, output)
		}
	}
}

func TestPullAndBaseBranchesAreNotTheBoxsWork(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `origin; touch private; commit private; git checkout -qb topic origin/feature`)
	app.TryAgentbox("create", "-y", "-n", "box", "--provider", w.Provider).Fails(0, "commits on your branch main")
	box := w.Box("box")
	const compare = "git diff --stat main...HEAD; git log --oneline main..; git rev-parse topic main@{u}"
	want.Equal(t, box.Sh(compare), app.Sh(compare))
	box.TrySh("git cat-file -t "+app.Sh("git rev-parse main")).Fails(128, "")

	// The host never fetches what the box pulls.
	teammate(app, "feature", "their-feature")
	teammate(app, "main", "their-main")
	app.Sh("git -C ../origin tag -am release their-tag main")
	mine := box.Sh(checkoutPrelude + `touch mine; commit mine; git pull -q --no-edit; test -e their-feature; git push -q; git rev-parse HEAD`)
	app.Sub("../origin").AwaitRef("agentbox/box", mine)
	app.AwaitRef("refs/agentbox/box/HEAD", box.Sh("git checkout -q main; git pull -q; test -e their-main; git rev-parse HEAD"))
	box.Sh("git checkout -q -")
	review := func() string {
		diff := app.TryAgentbox("diff", "box", "--stat")
		return diff.OK() + diff.Stderr + app.Agentbox("log", "box")
	}
	shown := review()
	expect(t, shown, "mine")
	expectNone(t, shown, "their-", "heads/")
	want.Equal(t, app.Sh("git for-each-ref --format='%(refname:lstrip=4)' refs/agentbox/box/heads"), "agentbox/box")

	box.Sh("git push -qu origin HEAD")
	destroyed := app.Agentbox("destroy", "box", "-y")
	expect(t, destroyed, "heads/agentbox/box")
	expectNone(t, destroyed, "heads/main", "heads/topic", "dropped", "their-tag")
	expectNone(t, review(), "their-", "heads/")

	app.Agentbox("restore", "box", "--name", "again")
	again := w.Box("again")
	again.Sh(checkoutPrelude + `git fsck; git cat-file -e main:their-main; git rev-parse their-tag^{commit}; is "$(git rev-parse --abbrev-ref @{u})" origin/feature`)
	onMain := again.Sh(checkoutPrelude + `git checkout -q main; touch on-main; commit on-main; git checkout -q -; git rev-parse main`)
	app.AwaitRef("refs/agentbox/again/heads/main", onMain)
	expect(t, app.Agentbox("destroy", "again", "-y"), "heads/main")
}

func TestUseABranchThatIsOnlyOnTheRemote(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `origin`)
	const hostState = "git for-each-ref; cat .git/config"
	before := app.Sh(hostState)
	app.Create("unused", "-b", "feature").Destroy()
	want.Equal(t, app.Sh(hostState), before)

	box := app.Create("first", "-b", "feature")
	app.TryAgentbox("create", "-y", "-n", "second", "--provider", w.Provider, "-b", "feature").Fails(1, "box first already works on the branch feature")
	teammate(app, "feature", "theirs")
	commit := box.Sh(checkoutPrelude + `git pull -q; test -e theirs; touch mine; commit mine; git rev-parse HEAD`)
	app.AwaitRef("refs/heads/feature", commit)
	box.Destroy()
	want.Equal(t, app.Sh("git rev-parse feature"), commit)
}
