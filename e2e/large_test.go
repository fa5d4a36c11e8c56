//go:build full

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

func TestLargeRepositoryArrivesAndPushes(t *testing.T) {
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		origin := w.ServeGitOverHTTP().Publish(app, "app")
		app.Sh(`for dir in $(seq 200); do mkdir $dir; for file in $(seq 100); do echo $dir $file >$dir/$file; done; done
			head -c 50000000 /dev/urandom >large; git add -A; git commit -qm "Add 20,000 files"
			for file in 1?/*; do echo changed >>$file; done; git add 10; rm -r 20`)
		const state = "git status --porcelain=v2 | cksum; git ls-files --stage | cksum; git diff | cksum"

		box := app.Create("large")
		got := box.Sh(state)
		if want := app.Sh(state); got != want {
			t.Errorf("the box has\n%s\nand the host\n%s", got, want)
		}
		commit := box.Sh("git commit -qam 'Change many'; git push -q; git rev-parse HEAD")
		app.AwaitRef("agentbox/large", commit)
		origin.AwaitRef("agentbox/large", commit)
	})
}
