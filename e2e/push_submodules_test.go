//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// superproject is a published project with the submodule lib.
type superproject struct{ rig.Dir }

func newSuperproject(w *rig.World, name string) superproject {
	server := w.ServeGitByPath()
	server.Publish(w.Project(name+"-lib"), name+"-lib")
	app := w.Project(name)
	app.Sh("git -c protocol.file.allow=always submodule -q add " + server.URL + "/" + name + "-lib.git lib; git commit -qm lib")
	server.Publish(app, name)
	return superproject{app}
}

// outcome says whether a push succeeded, and the subjects that each remote has on the box's branch.
func (p superproject) outcome(push rig.Result) string {
	const subject = `git -C "$(git remote get-url origin)" for-each-ref --format='%(subject)' refs/heads/agentbox`
	return fmt.Sprintf("ok=%v top=%q lib=%q", push.Code == 0, p.Sh(subject), p.Sub("lib").Sh(subject))
}

const bumpSubmodule = "git -C lib commit -q --allow-empty -m inner; git commit -qam bump; git commit -q --allow-empty -m outer"

func TestSubmoduleRecursionMatchesPlainGit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, flag, outcome string }{
		"check":            {"git config push.recurseSubmodules check", "", `ok=false top="" lib=""`},
		"on-demand":        {"git config push.recurseSubmodules on-demand", "", `ok=true top="outer" lib="inner"`},
		"only by the flag": {"git config push.recurseSubmodules check", "only", `ok=true top="" lib="inner"`},
		"no by the flag":   {"git config push.recurseSubmodules check", "no", `ok=true top="outer" lib=""`},
		"the later wins":   {"git config push.recurseSubmodules check; git config submodule.recurse true", "", `ok=true top="outer" lib="inner"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "local")
			flag := ""
			if c.flag != "" {
				flag = " --recurse-submodules=" + c.flag
			}
			plain := newSuperproject(w, "plain")
			plain.Sh(c.config + "; git checkout -qb agentbox/x; git -C lib checkout -qb agentbox/x; " + bumpSubmodule)
			want.Equal(t, plain.outcome(plain.TrySh("git push origin HEAD"+flag)), c.outcome)

			inBox := newSuperproject(w, "in-box")
			inBox.Sh(c.config)
			want.Equal(t, inBox.outcome(inBox.Create("x").TrySh(bumpSubmodule+"; git push origin HEAD"+flag)), c.outcome)

			byUser := newSuperproject(w, "by-user")
			byUser.Create("y").Sh(bumpSubmodule)
			byUser.Sh(c.config)
			want.Equal(t, byUser.outcome(byUser.TrySh(w.Binary()+" git push y"+flag)), c.outcome)
		})
	}
}

func TestSubmodulePushesAskAsOthersDo(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := newSuperproject(w, "app")
	// The submodule starts at a commit that only a side branch of its remote has.
	app.Sh(`git config push.recurseSubmodules check; cd lib; git checkout -q --detach; git commit -q --allow-empty -m side
		git push -q origin HEAD:refs/heads/side; cd ..; git commit -qam side`)
	box := app.Create("x")
	box.Sh("git push -q")

	box.Sh(bumpSubmodule + "; git submodule -q absorbgitdirs")
	app.Sub("lib").AwaitRef("agentbox/x", box.Sh("git -C lib commit -q --allow-empty -m more; git -C lib rev-parse HEAD"))
	app.Sub("lib").AwaitRef("agentbox/x", box.Sh("git -C lib commit -q --allow-empty -m last; git -C lib rev-parse HEAD"))
	q := startAsking(t, app.Dir, "git push --recurse-submodules=on-demand origin HEAD:refs/heads/release")
	expect(t, q.answer("deny"), "failed", "Unable to push submodule")

	app.TryAgentbox("git", "push").Fails(1, "not on any remote: lib", "--repo")
	app.TryAgentbox("git", "pr").Fails(1, "not on any remote: lib")
	app.TryAgentbox("git", "push", "--recurse-submodules=yes").Fails(2, "on-demand")
	app.Sub("lib").Sh("git push -q origin agentbox/x")
	want.Equal(t, app.outcome(app.TryAgentbox("git", "push")), `ok=true top="outer" lib="last"`)
}

func TestNestedSubmodulesArePushedByTheirOwnSetting(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	server := w.ServeGitByPath()
	newSuperproject(w, "middle")
	app := w.Project("app")
	app.Sh("git config --global protocol.file.allow always; git submodule -q add " + server.URL + "/middle.git; git submodule -q update --init --recursive; git commit -qm middle")
	origin := server.Publish(app, "app")
	middle := superproject{app.Sub("middle")}
	top := app.Create("x").Sh("(cd middle; " + bumpSubmodule + "); git commit -qam top; git rev-parse HEAD")

	app.Sh("git config push.recurseSubmodules on-demand; git -C middle config push.recurseSubmodules check")
	want.Equal(t, middle.outcome(app.TryAgentbox("git", "push")), `ok=false top="" lib=""`)
	middle.Sh("git config push.recurseSubmodules only")
	want.Equal(t, middle.outcome(app.TryAgentbox("git", "push")), `ok=true top="outer" lib="inner"`)
	origin.AwaitRef("agentbox/x", top)
}
