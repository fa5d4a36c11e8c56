//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// listed names the boxes of the project that dir is in.
func listed(dir rig.Dir) string {
	var boxes []rig.Status
	dir.TryAgentbox("ls", "--json").JSON(&boxes)
	var names []string
	for _, box := range boxes {
		names = append(names, box.Name)
	}
	return strings.Join(names, " ")
}

const noAgentboxRefs = `test -z "$(git for-each-ref refs/agentbox refs/agentbox-saved refs/heads/agentbox)"`

func TestBoxesFollowAMovedRepository(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := newSuperproject(w, "app")
	app.Agentbox("config", "set", "box.approvalTimeout", "77")
	box := app.Create("x")
	app.Create("y").Sh(commitFunction + "commit saved")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit before"))
	parent := app.Sub("..")

	// The boxes follow neither a copy nor a clone, here or after the original has moved.
	parent.Sh("cp -r app copy; git clone -q app clone")
	want.Equal(t, listed(parent.Sub("copy")), "")
	parent.Sh("mv app moved")
	want.Equal(t, listed(parent.Sub("copy")), "")
	want.Equal(t, listed(parent.Sub("clone")), "")

	// Nor do they pass to another repository at the old path.
	parent.Sh("mv clone app")
	inner := box.Sh(bumpSubmodule + "; git -C lib rev-parse HEAD")
	box.TrySh("git push").Fails(128, "no longer at")
	want.Equal(t, listed(app.Dir), "")
	app.TryAgentbox("merge", "x").Fails(1, "no longer at")
	app.Sh(noAgentboxRefs)

	moved := superproject{parent.Sub("moved")}
	want.Equal(t, listed(moved.Sub("lib/src")), "x y")
	moved.Sub("lib").AwaitRef("agentbox/x", inner)
	moved.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit after"))
	want.Equal(t, moved.outcome(box.TrySh("git push --recurse-submodules=on-demand")), `ok=true top="after" lib="inner"`)
	expect(t, moved.Agentbox("config", "get", "box.approvalTimeout"), "77")

	// A copy is all that is left once the original is deleted, as after a move to another disk.
	parent.Sh("cp -r moved elsewhere; rm -rf moved")
	elsewhere := parent.Sub("elsewhere")
	elsewhere.Agentbox("destroy", "y", "-y")
	elsewhere.Agentbox("merge")
	elsewhere.Sh("test -f after.txt")

	// The undo data follows too, and so does a saved box.
	parent.Sh("mv elsewhere last")
	last := parent.Sub("last")
	last.Agentbox("undo", "-y")
	last.Sh("test ! -e after.txt; git clone -q . ../elsewhere")
	want.Equal(t, elsewhere.Agentbox("ls", "--saved", "--json"), "[]")
	last.Agentbox("restore", "y", "-y")
	elsewhere.Sh(noAgentboxRefs)
	last.Agentbox("merge", "y")
	last.Sh("test -f saved.txt")
}

func TestBoxesWithoutAMarkerAreFoundByTheirRefs(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	box := app.Create("x")
	app.Agentbox("stop")
	app.Sh("git pack-refs --all; rm -r .git/agentbox ~/.agentbox/work/*/repository")
	parent := app.Sub("..")
	parent.Sh("cp -r app copy")
	want.Equal(t, listed(parent.Sub("copy")), "")

	app.Sh("rm -r .git/agentbox ~/.agentbox/work/*/repository")
	parent.Sh("mv app moved; git clone -q moved app")
	want.Equal(t, listed(app), "")
	want.Equal(t, listed(parent.Sub("moved")), "x")
	parent.Sub("moved").AwaitRef("agentbox/x", box.Sh(commitFunction+"commit after"))
	app.Sh(noAgentboxRefs)
}

func TestBoxesOutliveALinkedWorktree(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := newSuperproject(w, "app")
	app.Sh("git worktree add -q ../tree; git -C ../tree -c protocol.file.allow=always submodule -q update --init; echo mine >../tree/unsaved.txt")
	box := app.Sub("../tree").Create("x")

	// A worktree that was moved by hand gets its boxes back from the main checkout.
	app.Sh("mv ../tree ../renamed")
	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit one"))
	want.Equal(t, listed(app.Dir), "x")
	want.Equal(t, listed(app.Sub("../renamed")), "x")
	want.Equal(t, listed(app.Dir), "")
	expectNone(t, app.Sub("../renamed").Agentbox("diff"), "unsaved.txt")

	app.Sh("git worktree repair ../renamed; rm -rf ../renamed; git worktree prune")
	inner := box.Sh(bumpSubmodule + "; git -C lib rev-parse HEAD")
	app.Sub("lib").AwaitRef("agentbox/x", inner)
	app.AwaitRef("agentbox/x", box.Sh("git push -q; git rev-parse HEAD"))
	want.Equal(t, listed(app.Dir), "x")
	// Only the box still has the worktree's uncommitted work.
	expect(t, app.Agentbox("diff"), "unsaved.txt")
	app.Agentbox("merge")
	app.Agentbox("apply")
	app.Sh("test -f one.txt; test -f unsaved.txt")
}

func TestRepositoryWithNoCommitCanMove(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	empty := w.Home.Mkdir("empty")
	empty.Sh("git init -q")
	box := empty.Create("x")
	empty.Agentbox("status")
	w.Home.Sh("mv empty moved; git init -q empty")
	first := box.Sh(commitFunction + "commit first")
	want.Equal(t, listed(empty), "")
	want.Equal(t, listed(w.Home.Sub("moved")), "x")
	w.Home.Sub("moved").AwaitRef("agentbox/x", first)
}
