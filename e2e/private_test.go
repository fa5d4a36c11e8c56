//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// readByOthers prints the objects that are left in a copy of a repository with only the files that others can read.
const readByOthers = `rm -rf ../copy; git init -q --bare ../copy; (cd .git; find objects -type f -perm -o+r -exec cp --parents {} ../../copy \;)
	git -C ../copy cat-file --batch-all-objects --batch | tr -cd '[:print:]'`

func TestOwnerOnlyFilesLandWhereOnlyTheUserReadsThem(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	diary := rig.MadeUp("diary")
	key := rig.MadeUp("key")
	public := rig.MadeUp("public")
	app.Sh("chmod -R go+rX .; umask 077; (seq 999; echo " + diary + ") >diary")
	box := app.Create("x")
	expectPrivate := func() {
		t.Helper()
		app.Agentbox("status")
		others := app.Sh(readByOthers)
		if strings.Contains(others, diary) || strings.Contains(others, key) || !strings.Contains(others, public) {
			t.Fatalf("others can read %s", others)
		}
		want.Equal(t, app.Sh("git fsck --no-dangling; git show agentbox/x:key"), key)
	}

	box.Sh("echo " + public + " >public; (umask 077; echo " + key + " >key); git add -A; git commit -qm all")
	expectPrivate()
	for range 18 {
		app.AwaitRef("agentbox/x", box.Sh("echo more >>diary; git commit -qam more; git rev-parse HEAD"))
	}
	app.Sh(`test "$(ls .git/objects/pack/*.keep | wc -l)" -lt 9; git gc -q --prune=now`)
	expectPrivate()

	app.Agentbox("checkout", "--path", "../tree")
	want.Equal(t, app.Sh("stat -c %a ../tree/key ../tree/public"), "600\n644")
}

func TestOwnerOnlyFilesStayPrivateThroughAMergeAndAStash(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	line := rig.MadeUp("line")
	diary := rig.MadeUp("diary")
	app.Sh("seq 20 >shut; git add -A; git commit -qm shut; chmod -R go+rX .; chmod 600 shut; umask 077; echo " + diary + " >diary")
	app.Create("x").Sh("echo " + line + " >>shut; git commit -qam line; mv diary moved; git stash -qu")
	app.Sh("sed -i 1d shut; git commit -qam mine")
	app.Agentbox("merge")
	app.Agentbox("destroy", "-y")
	want.Equal(t, app.Sh("git fsck --no-dangling; git show HEAD:shut | sed -n '1p;$p'"), "2\n"+line)
	if others := app.Sh(readByOthers); strings.Contains(others, line) || strings.Contains(others, diary) {
		t.Errorf("others can read %s", others)
	}
}
