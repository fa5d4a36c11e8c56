//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// pushAsTeammate puts a commit that the host never sees on a branch of the remote.
func pushAsTeammate(origin rig.Dir, branch, subject string) string {
	return origin.Sh(`id=$(git commit-tree -p main -m '` + subject + `' main^{tree}); git update-ref refs/heads/` + branch + ` $id; echo $id`)
}

func TestForcePushAsksBeforeItDropsOthersCommits(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")

	// The box may replace its own commits, whoever pushed them, and after the host's reflogs have gone.
	box.Sh(commitFunction + "commit one; git push -qf; git commit -q --amend -m two; git push -qf; git commit -q --amend -m three")
	app.Agentbox("status")
	app.Sh("git push -qf origin agentbox/x")
	box.Sh("git commit -q --amend -m four")
	app.Agentbox("status")
	app.Sh(collectGarbage)
	mine := box.Sh("git push -qf; git rev-parse HEAD")
	origin.AwaitRef("agentbox/x", mine)

	theirs := pushAsTeammate(origin, "agentbox/x", "from a teammate")
	box.TrySh("git push").Fails(1, "fetch first", "`git pull origin agentbox/x`")
	for _, push := range []string{
		"git push --force",
		"git fetch -q; git push origin +HEAD:agentbox/x",
		"git branch copy origin/agentbox/x; git push --force-with-lease",
	} {
		q := startAsking(t, app, push)
		expect(t, strings.Join(q.Lines, "\n"), "never on this box's branch", theirs[:7], "from a teammate")
		expect(t, app.Agentbox("status"), "by force, dropping other people's commits")
		expect(t, q.answer("deny"), "failed")
	}
	box.TrySh("git push").Fails(1, "`git pull origin agentbox/x`")
	app.TryAgentbox("git", "push").Fails(1, "`agentbox git pull x origin agentbox/x`", "--force replaces them")
	app.TryAgentbox("git", "push", "--force").Fails(1, "never on this box's branch", "from a teammate", "--drop "+theirs[:12])
	app.TryAgentbox("git", "push", "--force-with-lease").Fails(1, "`agentbox git pull x origin agentbox/x`", "--drop")
	expectNone(t, app.Agentbox("audit"), "git pull", "--drop")
	origin.AwaitRef("agentbox/x", theirs)

	// An approval does not cover commits that arrive while the question is open.
	q := startAsking(t, app, "git push --force")
	later := pushAsTeammate(origin, "agentbox/x", "later")
	expect(t, q.answer("approve"), "failed", "stale info")
	app.TryAgentbox("git", "push", "--force", "--drop", theirs).Fails(1, "--drop "+later[:12])
	app.Agentbox("git", "push", "--force", "--drop", later[:12])
	origin.AwaitRef("agentbox/x", mine)

	// A restored box keeps its name, and the host still knows which commits were on its branch.
	box.Sh("git commit -q --amend -m five")
	app.Sh("git fetch -q")
	box.Destroy()
	app.Agentbox("restore", "x", "-y")
	mine = box.Sh("git push -qf; git rev-parse HEAD")

	pushAsTeammate(origin, "agentbox/x", "third")
	expect(t, startAsking(t, app, "git push --force").answer("approve"), "ok")
	origin.AwaitRef("agentbox/x", mine)

	pushAsTeammate(origin, "agentbox/x", "fourth")
	term := app.Terminal(w.Binary(), "git", "push", "--force")
	term.Await("Drop them?")
	term.Enter("y")
	origin.AwaitRef("agentbox/x", mine)
}

func TestAutoApprovedForcePushReplacesOnlyWhatWasChecked(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	box.Sh(commitFunction + "commit one; git push -q; git commit -q --amend -m two")

	// The teammate's commit arrives after the check, just as the push connects.
	theirs := pushAsTeammate(origin, "waiting", "theirs")
	racer := w.Root.Write("receive-pack", "#!/bin/sh\ngit -C \"$1\" --git-dir=. update-ref refs/heads/agentbox/x "+theirs+"\nexec git-receive-pack \"$1\"\n")
	app.Run("git", "config", "remote.origin.receivepack", racer)
	box.TrySh("git push --force").Fails(1, "stale info")
	want.Equal(t, origin.Sh("git rev-parse agentbox/x"), theirs)
}

func TestCreateAvoidsTheNameOfARemoteBranch(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	app.Sh("git push -q origin HEAD:refs/heads/agentbox/taken HEAD:refs/heads/old/agentbox/free")
	app.TryAgentbox("create", "-y", "-n", "taken", "--provider", "local").Fails(1, "origin already has a branch agentbox/taken")
	app.Create("free")
}
