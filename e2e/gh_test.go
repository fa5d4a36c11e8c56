//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

func TestGHInABox(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	api := serveGitHub(t, w)
	app := w.Project("app")
	api.addPull("Of a fork", "agentbox/x", true)
	w.ServeGitOverHTTP().Publish(app, "me/app")
	box := app.Create("x")
	box.Sh("git commit -q --allow-empty -m 'Fix it' -m 'It was broken.'")

	// The box's own branch and pull request need no approval.
	box.TrySh("gh pr create --fill").Fails(1, "run `git push origin agentbox/x` first")
	expect(t, box.Sh("git push -q; gh pr create -df"), "/me/app/pull/2")
	box.Sh("echo from a file >/tmp/body; gh pr comment -F/tmp/body; echo from a pipe | gh pr comment 2 -F -")
	expect(t, api.written(), "title:Fix it", "body:It was broken.", "draft:true", "headRefName:agentbox/x", "from a file", "from a pipe", "subjectId:PR2")

	expect(t, box.Sh("gh pr list; gh pr diff; gh issue list; gh run list --json databaseId"), "Of a fork", "+the diff", "An issue", "77")
	expect(t, box.Sh(`WHERE=box gh pr view --json number,title --jq '"\(.number) \(.title) \(env.WHERE) \($ENV.GH_ENTERPRISE_TOKEN)"'`), "2 Fix it box null")
	box.TrySh("gh pr view 9").Fails(1, "Could not resolve")
	box.TrySh("gh auth token").Fails(2, "not available", "gh pr create")
	box.TrySh("gh pr list -R me/other").Fails(1, "not a remote of this project")
	box.TrySh("gh pr comment -F "+w.Home.Write("private", "the host's")).Fails(1, "read the body")
	box.TrySh("head -c 200000 /dev/zero | gh pr comment -F -").Fails(1, "over 128 KiB")

	// Other people's pull requests need approval, and so do bot commands and all merges.
	before := api.written()
	expect(t, startAsking(t, app, "gh pr comment 1 -b hello").answer("deny", "--reason", "not ours"), "failed", "the user said no: not ours")
	expect(t, startAsking(t, app, "gh pr create -H main -B other -t title").answer("deny"), "failed", "the user said no")
	expect(t, startAsking(t, app, "gh pr merge -m").answer("deny"), "failed", "the user said no")
	command := startAsking(t, app, "gh pr comment -b '/merge'")
	expect(t, strings.Join(command.Lines, "\n"), `A bot could take this for your command: "/merge"`)
	expect(t, command.answer("deny"), "failed", "the user said no")
	box.TrySh("gh pr merge -s --match-head-commit 1234").Fails(1, "not the commit to merge")
	if after := api.written(); after != before {
		t.Errorf("what was refused was written:\n%s", after)
	}
	q := startAsking(t, app, "gh pr merge --squash")
	expect(t, q.Title+strings.Join(q.Lines, "\n"), "merge pull request #2 into main", "Fix it", "Method: squash", "Head commit: "+pullHead)
	expect(t, q.answer("approve"), "ok")
	expect(t, api.written(), "expectedHeadOid:"+pullHead, "mergeMethod:SQUASH", "pullRequestId:PR2")

	expect(t, app.Agentbox("audit", "x", "--all"), "open a pull request", "gh pr list", "refused", "denied", "approved")
	w.ExpectQuietRelay()
	if found := box.Search(api.token); len(found) > 0 {
		t.Errorf("the token is in the box: %v", found)
	}
	if strings.Contains(w.Home.Sh("cat .agentbox/audit/* .agentbox/relay.log"), api.token) {
		t.Error("the token is in a log")
	}
}

func TestPullRequestFromTheHost(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	api := serveGitHub(t, w)
	app := w.Project("app")
	origin := w.ServeGitOverHTTP().Publish(app, "me/app")
	app.Agentbox("config", "set", "box.autoApproveSafeHostActions", "false")
	box := app.Create("fix-login")
	commit := box.Sh(commitFunction + "commit one >/dev/null; commit two")

	expect(t, app.Agentbox("git", "pr", "fix-login", "--draft"), "/me/app/pull/1")
	origin.AwaitRef("agentbox/fix-login", commit)
	expect(t, api.written(), "title:fix login", "body:- one\n- two\n", "draft:true", "baseRefName:main")
	expect(t, app.Agentbox("audit", "fix-login"), "the user opens a pull request")
	app.TryAgentbox("git", "pr", "-t", "Again").Fails(1, "was pushed, but", "already exists")

	w.Setenv("GH_ENTERPRISE_TOKEN", "")
	box.TrySh("gh pr list").Fails(1, "401", "gh auth login")
	w.Setenv("GH_HOST", "")
	box.TrySh("gh pr list").Fails(4, "gh auth login --hostname 127.0.0.1")
}
