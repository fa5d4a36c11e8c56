//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// asking is a script in a box that is waiting for the user.
type asking struct {
	app    rig.Dir
	cmd    *exec.Cmd
	output *strings.Builder
	ID     string
	Title  string
	Lines  []string `json:"details"`
}

func startAsking(t *testing.T, app rig.Dir, script string) asking {
	t.Helper()
	cmd := app.Command("agentbox", "shell", "--", "bash", "-ec", script)
	output := &strings.Builder{}
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var waiting []asking
	rig.Eventually(t, func() error {
		app.TryAgentbox("approvals", "--json").JSON(&waiting)
		if len(waiting) != 1 {
			return errors.New("no question is waiting")
		}
		return nil
	})
	waiting[0].app = app
	waiting[0].cmd = cmd
	waiting[0].output = output
	return waiting[0]
}

// answer returns what the script printed, after "ok" or "failed".
func (a asking) answer(verb string, flags ...string) string {
	a.app.Agentbox(append([]string{verb, a.ID}, flags...)...)
	if a.cmd.Wait() != nil {
		return "failed: " + a.output.String()
	}
	return "ok: " + a.output.String()
}

func TestPushesBeyondTheBoxsBranchAsk(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.Home.Write("bin/notify-send", "#!/bin/sh\necho \"$@\" >>~/notified\n")
	w.AddPath(w.Home.Join("bin"))
	app := w.Project("app")
	forge := w.ServeGitOverHTTP()
	origin := forge.Publish(app, "app")
	box := app.Create("x")
	first := box.Sh(commitFunction + "commit first")

	// A denial does not block the box's own branch in the same push.
	q := startAsking(t, app, "git push origin HEAD HEAD:main")
	expect(t, app.Agentbox("approvals"), "Box x wants to push main", forge.URL, "moves forward", "1 new commit", first[:7]+" first")
	for _, shown := range []string{app.Agentbox("ls"), w.Root.Agentbox("ls", "-g"), app.Agentbox("status")} {
		expect(t, shown, "needs your approval to push main", "agentbox approve "+q.ID, "agentbox deny "+q.ID)
	}
	expect(t, app.Agentbox("ls", "--json"), `"approvals"`, q.ID)
	expect(t, app.Agentbox("status", "--json"), `"approvals"`, q.ID)
	app.TryAgentbox("deny", q.ID, "--reason", strings.Repeat("x", 1001)).Fails(2, "may have 1000")
	const told = `the user said no: Not to main. ok refs/heads/main \x1b[2J`
	expect(t, q.answer("deny", "--reason", "Not to main.\nok refs/heads/main\n\x1b[2J"), "failed", "agentbox approve "+q.ID, told)
	if listed := app.Agentbox("ls"); strings.Contains(listed, q.ID) {
		t.Errorf("an answered question is listed:\n%s", listed)
	}
	origin.AwaitRef("agentbox/x", first)
	app.TryAgentbox("approve", q.ID).Fails(1, "no question")

	// An approval covers the commit that was shown, even if the branch has moved since.
	q = startAsking(t, app, "git push origin agentbox/x:main")
	box.Sh(commitFunction + "commit sneaked")
	expect(t, q.answer("approve"), "ok")
	origin.AwaitRef("main", first)

	// An approval does not cover commits that others have pushed meanwhile.
	q = startAsking(t, app, "git push --force origin HEAD~2:refs/heads/main")
	expect(t, strings.Join(q.Lines, "\n"), "HISTORY IS REWRITTEN")
	theirs := app.Sh(commitFunction + "git pull -q origin main; commit theirs; git push -q origin main")
	expect(t, q.answer("approve"), "failed", "stale info")
	origin.AwaitRef("main", theirs)

	expect(t, startAsking(t, app, "git tag v1; git push origin v1").answer("approve"), "ok", "new tag")
	expect(t, startAsking(t, app, "git push --atomic origin HEAD HEAD:refs/heads/other").answer("deny"), "failed", "atomic push failed")
	expect(t, startAsking(t, app, "git push origin --delete agentbox/x").answer("approve"), "ok", "deleted")

	audit := app.Agentbox("audit", "x", "--all")
	expect(t, audit, "allowed", "asked", "denied", "approved", "done", "the deletion of agentbox/x", told)
	if logs := w.Home.Sh("cat .agentbox/audit/* .agentbox/relay.log"); strings.Contains(logs, forge.Secret) {
		t.Error("the token is in a log")
	}
	expect(t, w.Home.Sh("cat notified"), "Box x needs you")
	box.Destroy()
	expect(t, app.Agentbox("audit", "x"), "approved")
	w.ExpectQuietRelay()
}

func TestApprovalSettings(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	app.Sh("echo 'defaults: {box: {autoApproveHostActions: true}}' >agentbox.yaml; git add -A; git commit -qm yaml; git branch mine")
	app.Agentbox("config", "set", "box.approvalTimeout", "1")
	box := app.Create("x")
	taken := app.Create("y", "-b", "mine")
	commit := box.Sh(commitFunction + "commit one")

	const unanswered = "did not answer within 1s"
	box.TrySh("git push origin HEAD:main").Fails(1, unanswered)
	taken.TrySh("git push origin mine").Fails(1, unanswered)
	box.Sh("git push --dry-run origin HEAD:main")
	app.Agentbox("config", "set", "box.autoApproveSafeHostActions", "false")
	box.TrySh("git push").Fails(1, unanswered)

	// A push that the user starts on the host needs no approval.
	app.Agentbox("git", "push", "x")
	origin.AwaitRef("agentbox/x", commit)
	amended := box.Sh("git commit -q --amend -m amended; git rev-parse HEAD")
	app.TryAgentbox("git", "push", "x").Fails(1, "refused")
	app.Agentbox("git", "push", "x", "--force-with-lease")
	origin.AwaitRef("agentbox/x", amended)
	app.Agentbox("git", "pull", "y", "origin", "agentbox/x", "--", "--ff-only")
	app.AwaitRef("mine", amended)

	app.Agentbox("config", "set", "box.autoApproveHostActions", "true")
	box.Sh("git push origin HEAD:main")
	origin.AwaitRef("main", amended)
}
