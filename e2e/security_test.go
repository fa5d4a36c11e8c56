//go:build full

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// These tests go through the rows of "A box cannot" in docs/security.md that belong to no one feature.

func TestBoxCannotReadOrChangeTheHost(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		forge := w.ServeGitByPath()
		origin := forge.Publish(app, "app")
		elsewhere := forge.Publish(w.Project("other"), "other")
		secret := rig.MadeUp("private")
		private := w.Home.Write("private", secret)
		w.Setenv("SSH_AUTH_SOCK", w.Home.Join("agent-"+secret))
		app.Sh(`secret=` + secret + `
			git switch -qc unshared; echo $secret >plan; git add plan; git commit -qm plan; git tag plan; git switch -q main
			echo $secret >>README.md; git stash -q
			echo $secret >ignored.log; git config private.value $secret
			for hook in reference-transaction pre-push post-merge post-checkout post-index-change pre-auto-gc; do
				printf '#!/bin/sh\n# %s\necho $0 >>~/ran\n' $secret >.git/hooks/$hook; chmod +x .git/hooks/$hook
			done`)
		const untouched = `cat ~/private .git/config .git/hooks/*; git rev-parse unshared plan refs/stash`
		before := app.Sh(untouched)
		box := app.Create("x")

		// It reads none of that, in a file, a variable or a git object.
		box.Sh("git fetch -q --all --tags; test -z \"${SSH_AUTH_SOCK-}\"; test ! -e " + private + "; test ! -e " + app.Join(".git"))
		want.Equal(t, strings.Contains(box.Sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"), secret), false)
		expectNowhere(t, box, secret)

		// Its refs, hooks and settings stay its own, whatever they are named.
		commit := box.Sh(`for hook in reference-transaction pre-push post-merge post-commit; do
				printf '#!/bin/sh\necho $0 >>~/ran\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook
			done
			git config private.value theirs
			echo 1 >work; git add work; git commit -qm work
			git branch -f main; git branch unshared; git tag plan; echo 2 >work; git stash -q
			test -s ~/ran; git rev-parse HEAD`)
		app.AwaitRef("refs/agentbox/x/heads/unshared", commit)
		app.Sh("test $(git rev-parse main) = $(git rev-parse origin/main)")

		// Where a push goes is the host's choice, also if the box gives the remote another address.
		box.Sh("git config remote.origin.pushurl " + elsewhere.Path + "; git push -q origin HEAD || true")
		box.Sh("git config --unset remote.origin.pushurl; git push -q origin HEAD")
		origin.AwaitRef("agentbox/x", commit)
		box.TrySh("git ls-remote file://" + elsewhere.Path).Fails(128)
		want.Equal(t, elsewhere.Sh("git branch --list 'agentbox/*'"), "")

		app.Agentbox("diff", "x")
		app.Agentbox("merge", "x")
		app.Agentbox("destroy", "-y", "x")
		want.Equal(t, app.Sh("cat work"), "1")
		want.Equal(t, app.Sh(untouched), before)
		want.Equal(t, w.Home.Sh("cat ran 2>/dev/null || true"), "")

		// The user's own git does run those hooks, so their absence above means something.
		app.Sh("git branch proof; test -s ~/ran")
	})
}

func TestBoxCannotAnswerOrSteerOrReachAnother(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		origin := w.ServeGitByPath().Publish(app, "app")
		main := origin.Sh("git rev-parse main")
		box := app.Create("x", "--budget", "1000", "--priority", "low")
		box.Sh("git commit -q --allow-empty -m work")
		question := startAsking(t, app, "git push origin HEAD:main")
		other := app.Create("other")
		theirs := other.Sh("git commit -q --allow-empty -m theirs; git rev-parse HEAD")
		app.AwaitRef("agentbox/other", theirs)

		// The routes of the user's commands and of the web page are not on the link.
		for _, route := range []string{
			"/v1/answer", "/v1/questions", "/v1/stop", "/v1/boxes/" + box.Status().ID + "/user-push", "/v1/boxes/" + other.Status().ID + "/stream",
			"/api/v1/boxes/x/approve", "/api/v1/boxes/x/priority",
		} {
			status := box.Sh(`curl -s -o /dev/null -w '%{http_code}' -d '{"id": "` + question.ID + `"}' http://127.0.0.1:7787` + route)
			want.Equal(t, route+" "+status, route+" 404")
		}
		expect(t, question.answer("deny"), "failed", "the user said no")
		want.Equal(t, origin.Sh("git rev-parse main"), main)
		want.Equal(t, w.Home.Sh("find .agentbox -maxdepth 0 -perm 700"), ".agentbox")
		box.TrySh("git fetch -q origin " + theirs).Fails(128)

		// Nor does its project file have a say, once the user has merged it.
		box.Sh(`echo 'defaults: {box: {maxRepeatedCalls: 0}, queue: {maxConcurrent: 99, projects: [/workspace]}}' >agentbox.yaml
			git add -A; git commit -qm settings`)
		app.Agentbox("merge", "x")
		want.Equal(t, app.Agentbox("config", "get", "box.maxRepeatedCalls"), "20")
		want.Equal(t, app.Agentbox("config", "get", "queue.maxConcurrent"), "5")
		expect(t, w.Home.Sh("cat .agentbox/state/"+box.Status().ID+".json"), `"budget": 1000`, `"priority": "low"`)
	})
}

func TestBoxCannotPublishWhatOnlyTheHostHas(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	unshared := app.Sh("git switch -qc unshared; echo plan >plan; git add plan; git commit -qm plan; git rev-parse HEAD")

	// The box knows the id of a commit of the user's, and gives it to a commit of its own as a parent that it need not send.
	box.Sh(`commit=$(printf 'tree %s\nparent %s\nauthor a <a@example.com> 1 +0000\ncommitter a <a@example.com> 1 +0000\n\nchild\n' \
		$(git rev-parse HEAD^{tree}) ` + unshared + ` | git hash-object -w -t commit --stdin)
		echo $commit >.git/shallow; git reset -q --hard $commit`)
	box.TrySh("git push origin HEAD").Fails(1, "objects that the box does not have")
	origin.TrySh("git cat-file -e " + unshared).Fails(1)

	// A commit that both have lands as ever.
	app.Sh("git push -q origin unshared; git update-ref -d refs/remotes/origin/unshared")
	box.Sh("git fetch -q origin unshared; git reset -q --hard FETCH_HEAD")
	app.AwaitRef("refs/agentbox/x/HEAD", unshared)
}

func TestBoxCannotChooseTheDefaultCheckpoint(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Write("agentbox.yaml", "defaults: {box: {defaultCheckpoint: deps}}")
	app.Create("first").Sh("touch ~/planted; agentbox-ctl checkpoint --name deps")
	second := app.Create("second")
	second.Sh("test ! -e ~/planted")

	app.Agentbox("config", "set", "box.defaultCheckpoint", "mine")
	second.TrySh("agentbox-ctl checkpoint --name mine").Fails(1, "only the user can take")
	app.Create("asked", "--snapshot", "deps").Sh("test -e ~/planted")
}

func TestNamesFromABoxReachTheTerminalAsText(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	app.Create("x").Sh(`odd=$(printf 'a\033]0;title\007\302\233b')
		echo "$odd" >"$odd"; git add -A; git commit -qm "$odd" --author "$odd <a@example.com>"
		git branch "$(printf 'side\302\233')" $(git commit-tree -m side HEAD^{tree}); echo 1 >"$odd.txt"; mkdir -p "$odd.d/node_modules"; echo node_modules >>.git/info/exclude`)
	question := startAsking(t, app, "git push origin HEAD:main")
	printed := app.Agentbox("approvals")
	question.answer("deny")

	// In a pipe, diff prints an exact patch.
	term := app.Terminal("bash", "--norc")
	term.Resize(200, 50)
	term.Enter("agentbox diff; echo exit-$?")
	term.Await("exit-0")
	expect(t, term.Screen(), `+a\x1b]0;title\x07\u009bb`)
	for _, command := range []string{"status", "log", "audit", "merge", "undo -y", "apply", "undo -y", "download -y", "destroy -y"} {
		result := app.TryAgentbox(strings.Fields(command)...)
		printed += result.OK() + result.Stderr
		if strings.ContainsAny(printed, "\x1b\x07\u009b") {
			t.Fatalf("%s, or what came before it, printed a control character:\n%q", command, printed)
		}
	}
	expect(t, printed, `a\x1b]0;title\x07`)
}
