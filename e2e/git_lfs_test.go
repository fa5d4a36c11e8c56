//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

// expectLFSBothWays takes a project whose origin is url, and returns a box of it.
func expectLFSBothWays(t *testing.T, w *rig.World, app rig.Dir, url string) rig.Box {
	t.Helper()
	rig.Need(t, "git-lfs")
	app.Sh("git lfs install; git lfs track '*.bin'; echo first >first.bin; git add .; git commit -qm LFS; git push -q -u origin HEAD")
	settings := app.Sh("git config --local --remove-section lfs." + url + "/info/lfs || true; cat .git/config")
	box := app.Create("x")

	box.Sh("echo from the box >mine.bin; git add .; git commit -qm mine; git push -q")
	w.Home.Run("git", "clone", "-q", "-b", "agentbox/x", url, "teammate")
	teammate := w.Home.Sub("teammate")
	expect(t, teammate.Sh("cat mine.bin"), "from the box")

	add := func(name string) {
		teammate.Sh("echo content of " + name + " >" + name + ".bin; git add .; git commit -qm more; git push -q")
	}
	add("smudged")
	expect(t, box.Sh("git pull -q --ff-only origin agentbox/x; cat smudged.bin"), "content of smudged")
	add("pulled")
	expect(t, box.Sh("GIT_LFS_SKIP_SMUDGE=1 git pull -q --ff-only origin agentbox/x; cat pulled.bin; git lfs pull; cat pulled.bin"), "oid sha256:", "content of pulled")
	add("cloned")
	expect(t, box.Sh("git clone -q -b agentbox/x "+cloneURL(url)+" ~/again; cat ~/again/cloned.bin"), "content of cloned")

	teammate.Sh("echo lost >lost.bin; git add .; git commit -qm lost; git push -q --no-verify")
	box.TrySh("git fetch -q; git lfs fetch origin origin/agentbox/x").Fails(2, "agentbox: the host's git could not fetch from origin")
	expectSameLines(t, "the host's git configuration", app.Sh("cat .git/config"), settings)
	return box
}

func TestLFSBothWaysWithAFolder(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		expectLFSBothWays(t, w, app, w.ServeGitByPath().Publish(app, "app").Path)
	})
}
