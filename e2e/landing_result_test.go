//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const collectGarbage = "git reflog expire --expire=now --all; git gc -q --prune=now; "

func TestCommitsThatTheBoxDropsStayOnTheHost(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")
	pins := func() string { return app.Sh("git for-each-ref --format='%(objectname)' refs/agentbox/x/dropped") }

	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit one"))
	two := box.Sh(commitFunction + "commit two")
	app.AwaitRef("agentbox/x", two)
	want.Equal(t, pins(), "")
	app.AwaitRef("agentbox/x", box.Sh("git reset -q --hard HEAD~; git rev-parse HEAD"))
	app.AwaitRef("agentbox/x", box.Sh("git reset -q --hard HEAD~; git rev-parse HEAD"))
	want.Equal(t, pins(), two)
	app.AwaitRef("agentbox/x", box.Sh("git reset -q --hard "+two+"; git rev-parse HEAD"))
	want.Equal(t, pins(), "")

	// More dropped commits than there may be refs for them.
	many := box.Sh(`for i in $(seq 101); do id=$(git commit-tree -p HEAD -m $i HEAD^{tree}); git branch b$i $id; echo $id; done`)
	app.Agentbox("status")
	box.Sh("git branch -qD $(seq -f b%g 101)")
	app.Agentbox("status")
	want.Equal(t, len(strings.Fields(pins())), 1)

	box.Sh("rm -rf .git")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"sleep 0.1; git init -qb anew; commit fresh"))
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"mv .git /tmp/old.git; git init -qb again; commit again"))
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit later"))
	app.Sh(collectGarbage + "git rev-list --objects --quiet " + two + " " + strings.Join(strings.Fields(many), " "))
}

func TestVisibleBranchFollowsTheAgentsOwnBranch(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"git branch -m renamed; commit one"))
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"git branch -m agentbox/x; git checkout -qb feature; commit two"))

	// If HEAD does not descend from the box's branch, the visible branch stays with that branch.
	app.AwaitRef("refs/agentbox/x/HEAD", box.Sh(commitFunction+"git checkout -qb aside agentbox/x~; commit three"))
	app.AwaitRef("agentbox/x", box.Sh("git rev-parse agentbox/x"))

	app.Sh("git branch mine")
	taken := app.Create("y", "-b", "mine")
	app.AwaitRef("refs/agentbox/y/HEAD", taken.Sh(commitFunction+"git checkout -qb other; commit four"))
	app.Agentbox("status", "y")
	want.Equal(t, app.Sh("git rev-parse mine"), app.Sh("git rev-parse main"))
}
