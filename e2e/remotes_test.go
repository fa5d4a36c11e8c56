//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

var gitServers = map[string]func(*rig.World) *rig.GitServer{
	"http": (*rig.World).ServeGitOverHTTP,
	"ssh":  (*rig.World).ServeGitOverSSH,
	"path": (*rig.World).ServeGitByPath,
}

// commitFile is a script that commits a new file and prints the commit.
func commitFile(name string) string {
	return "echo " + name + " >" + name + "; git add " + name + "; git commit -qm " + name + "; git rev-parse HEAD"
}

func TestPushFetchAndPull(t *testing.T) {
	t.Parallel()
	for kind, serve := range gitServers {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			rig.OnProviders(t, func(t *testing.T, w *rig.World) {
				forge := serve(w)
				app := w.Project("app")
				origin := forge.Publish(app, "app")
				box := app.Create("work")

				onHost := forge.URL + "/app.git"
				if got := box.Sh("git remote get-url origin"); got != onHost {
					t.Errorf("origin is %s in the box, and %s on the host", got, onHost)
				}
				mine := box.Sh(commitFile("mine"))
				box.Sh("git push")
				origin.AwaitRef("agentbox/work", mine)

				w.Home.Run("git", "clone", "-q", "--branch", "agentbox/work", origin.Path, "teammate")
				theirs := w.Home.Sub("teammate").Sh(commitFile("theirs") + "; git push -q origin HEAD HEAD:refs/heads/side")
				if got := box.Sh("git fetch -q; git rev-parse origin/side"); got != theirs {
					t.Errorf("fetch left origin/side at %s, want %s", got, theirs)
				}
				box.Sh(`git pull --ff-only origin "$(git branch --show-current)"; test -e theirs`)
				app.AwaitRef("agentbox/work", theirs)

				if forge.Secret != "" {
					expectNowhere(t, box, forge.Secret)
				}
			})
		})
	}
}

func TestOtherPushesNeedApproval(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		forge := w.ServeGitOverHTTP()
		app := w.Project("app")
		origin := forge.Publish(app, "app")
		other := forge.Publish(w.Project("other"), "other")
		origin.Sh("git branch old")
		allRefs := func() string { return origin.Sh("git for-each-ref") + other.Sh("git for-each-ref") }
		before := allRefs()
		app.Agentbox("config", "set", "box.approvalTimeout", "1")
		box := app.Create("work")
		box.Sh(commitFile("mine") + "; git tag v1")

		for _, refspec := range []string{"HEAD:main", "HEAD:refs/heads/feature", "HEAD:refs/heads/agentbox/another", "v1", ":old"} {
			box.TrySh("git push origin "+refspec).Fails(1, "rejected", "did not answer")
		}
		if result := box.TrySh("git remote set-url origin " + forge.URL + "/other.git; git push origin HEAD"); result.Code == 0 {
			t.Errorf("the box chose a remote of its own: %v", result)
		}
		if after := allRefs(); after != before {
			t.Errorf("the remotes changed from\n%s\nto\n%s", before, after)
		}
	})
}

func TestPushBehindTheRemoteFailsAsOnTheHost(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(_ *testing.T, w *rig.World) {
		app := w.Project("app")
		origin := w.ServeGitOverHTTP().Publish(app, "app")
		box := app.Create("work")
		box.Sh(commitFile("mine") + "; git push")
		theirs := origin.Sh("git commit-tree -p agentbox/work -m theirs 'agentbox/work^{tree}'")
		origin.Run("git", "update-ref", "refs/heads/agentbox/work", theirs)

		box.TrySh(commitFile("more")+"; git push").Fails(1, "rejected", "fetch first")
		origin.AwaitRef("agentbox/work", theirs)
	})
}
