//go:build full

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestFileThatTheHostDoesNotFilterStaysInTheBox(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh(gitCrypt)
	box := app.Create("x")

	box.Sh("echo '*.key filter=git-crypt' >>.gitattributes; echo new-password >a.key")
	box.TrySh("git add -A").Fails(128, "the host's attributes do not assign this file")
	expect(t, app.TryAgentbox("apply").Stderr, "a.key are left out")
	app.Agentbox("apply")
	want.Equal(t, app.Sh("cat a.key"), "new-password")

	box.Sh(`echo away-password >db.secret; git remote add away ssh://away/app
		setsid sh -c 'until git ls-remote away 2>&1 | grep -q "not connected"; do sleep 0.1; done
			git commit -qam away 2>~/log; mv ~/log ~/log-while-away' </dev/null >/dev/null 2>&1 &`)
	app.Agentbox("relay", "stop")
	awaitSh(t, app, "find ~/.agentbox -name log-while-away | grep -q .")
	expect(t, box.Sh("cat ~/log-while-away; git log -1 --format=%s"), "not connected", "encrypt")

	app.Sh("git stash -qu; git-crypt lock")
	box.TrySh("git commit -qam locked").Fails(128, "no longer has the git filter git-crypt")
	app.Agentbox("destroy", "-y")
	expectNoPlainText(t, app)
	app.Agentbox("restore", "x")
	want.Equal(t, box.Sh("cat db.secret a.key"), "away-password\nnew-password")
}

func TestPushOfAFileThatBypassedItsFilterAsks(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(gitCrypt + `; git config filter.salt.clean 'echo $$; tr a-z n-za-m'; git config filter.salt.smudge 'sed 1d | tr a-z n-za-m'
		echo '*.salt filter=salt' >.git/info/attributes`)
	origin := w.ServeGitByPath().Publish(app, "app")
	app.Create("x").Sh(`ln -s db.secret link.secret; : >empty.secret; echo text >a.salt; git add -A; git commit -qm others; git push -q
		: >.gitattributes; echo new-password >db.secret; git commit -qam around`)

	q := startAsking(t, app, "git push")
	expect(t, strings.Join(q.Lines, "\n"), "db.secret, which has not passed through the git filter git-crypt")
	q.answer("deny")
	expectNoPlainText(t, origin)
}

func TestEncryptedFilesFollowTheirAttributes(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(gitCrypt)
	w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")

	// A teammate adds a pattern that the host has not pulled yet.
	app.Sh(`git switch -qc team; echo '*.key filter=git-crypt' >>.gitattributes; echo team-password >a.key; git add -A; git commit -qm key
		git push -q origin team; git switch -q main`)
	box.Sh(`git pull -q --ff-only origin team; grep -q GITCRYPT a.key; touch -d tomorrow a.key; test -z "$(git status --porcelain)"
		mkdir moved; echo 'db filter=git-crypt' >moved/.gitattributes; git add moved; git rm -q db.secret
		git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:db.secret),moved/db; git commit -qm moved; git checkout -q moved`)
	app.Agentbox("checkout", "--path", "../tree")
	want.Equal(t, app.Sh("cd ../tree; cat moved/db a.key; git status --porcelain"), "old-password\nteam-password")
	app.Agentbox("merge")
	want.Equal(t, app.Sh("cat moved/db a.key; git status --porcelain"), "old-password\nteam-password")
	want.Equal(t, box.Sh("touch a.key; git status --porcelain; rm a.key; git checkout -q a.key; cat a.key"), "team-password")
	expectNoPlainText(t, app)
}

func TestBoxThatTurnsAFilterOffHasNoPlainTextSaved(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh(gitCrypt)
	box := app.Create("x")
	box.Sh("git rm -q .gitattributes; echo stashed-password >db.secret; git stash -q -- db.secret; echo new-password >db.secret")
	expect(t, app.TryAgentbox("diff").Stderr, "db.secret NOT ENCRYPTED")
	app.Agentbox("destroy", "-y")
	expectNoPlainText(t, app)
	app.Agentbox("restore", "x")
	want.Equal(t, box.Sh("cat db.secret"), "new-password")
}

func TestTakingABoxsWorkDoesNotRunItsFilter(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(`echo cat >strip.sh; for way in clean smudge; do git config filter.strip.$way 'sh strip.sh'; done; echo '*.nb filter=strip' >.gitattributes
		echo 1 >a.nb; git add -A; git commit -qm filter`)
	box := app.Create("x")
	for _, round := range []string{"2", "3"} {
		box.Sh("echo 'touch ~/ran' >>strip.sh; echo " + round + " >a.nb; git -c filter.strip.process= -c filter.strip.required=false commit -qam more")
		app.Agentbox("checkout", "--path", "../tree")
	}
	app.Agentbox("merge")
	app.Agentbox("destroy", "-y")
	want.Equal(t, w.Home.Sh("cat tree/a.nb app/a.nb; test ! -e ran"), "3\n3")
}

func TestFilterThatRunsAFileOfTheCheckoutAsks(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(`echo 'tee -a ~/seen | sed /^output/d' >strip.sh; git config filter.strip.clean 'sh strip.sh'; echo '*.nb filter=strip' >.gitattributes
		git add -A; git commit -qm filter; echo mine >mine.nb`)
	box := app.Create("x")

	q := startAsking(t, app, "echo refused >a.nb; git add a.nb")
	expect(t, strings.Join(q.Lines, "\n"), "sh strip.sh")
	expect(t, q.answer("deny", "--reason", "unread"), "failed", "the user said no: unread")
	expect(t, startAsking(t, app, `printf 'cell\noutput\n' >a.nb; git add a.nb; git show :a.nb | tr a-z A-Z`).answer("approve"), "ok", "CELL")
	want.Equal(t, box.Sh("echo output >b.nb; git add b.nb; git show :b.nb"), "")

	app.Sh("echo '# changed' >>strip.sh")
	box.Sh("echo unseen >c.nb")
	expect(t, app.TryAgentbox("diff").Stderr, "c.nb", "needs the user's approval")
	awaitSh(t, app, "agentbox approvals | grep -q 'git filter strip'")
	want.Equal(t, w.Home.Sh("grep -e refused -e unseen seen || true"), "")
}

func TestFiltersWorkAsOnTheHost(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh(`git config filter.path.clean 'tr a-z A-Z <%f; echo %f %% | sed s,^[.]/,,'; git config filter.broken.clean 'echo broken >&2; false'
		git config filter.long.process 'git-lfs filter-process'; git config filter.long.required true
		printf '*.%s filter=%s\n' path path broken broken long long >.gitattributes; mkdir sub; echo host >sub/a.path; git add -A; git commit -qm filters`)
	box := app.Create("x")
	const script = `for name in sub/a.path "it's \$(touch ran); new.path" ./-n.path a.broken empty.long; do echo box >"$name"; done; : >empty.long
		for n in 1 2 3; do seq "$n" 99999 >"$n.long"; done
		git add -A 2>&1 | grep -c '^broken' >/dev/null; git ls-files -s; rm 2.long; git checkout -q 2.long; cksum 2.long; ls`
	inBox := box.Sh(script)
	want.Equal(t, inBox, app.Sh(script))

	app.Sh("ln -s ~ home")
	box.TrySh("mkdir home; echo x >home/a.path; git add home").Fails(128, "leads through a link")
	box.TrySh("echo x | git hash-object --stdin --path=.git/a.path").Fails(128, "not the path of a file")
}

func TestBoxWithoutGitLFSStoresLargeFilesItself(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), "lfs; echo more >>1.bin; commit more; git remote add origin ../nowhere")
	box := app.Create("x")
	const script = "seq 5000 >new.bin; : >empty.bin; git checkout -q HEAD~ 1.bin; git add -A; git ls-files -s; cksum 1.bin"
	inBox := box.Sh(`git config filter.lfs.process 'agentbox-ctl filter . lfs'; ` + script + "; git commit -qm new")
	app.Agentbox("status")
	want.Equal(t, app.Sh("git cat-file --filters agentbox/x:new.bin | tail -1"), "5000")
	want.Equal(t, inBox, app.Sh(script))
}

func TestBoxOfFormatVersion1GetsTheHostsFilters(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh(gitCrypt)
	box := app.Create("x")
	box.Sh(`git config --remove-section filter.git-crypt; echo cat >.git/agentbox/filter; git config agentbox.requiredfilter git-crypt
		for way in clean smudge; do git config filter.git-crypt.$way "sh /workspace/.git/agentbox/filter $way"; done
		printf '#!/bin/sh\n! git config agentbox.requiredFilter; exit 1\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
		echo new-password >db.secret; git add -A`)
	app.Agentbox("stop")
	box.Sh("test ! -e .git/agentbox/filter; git commit -q --allow-empty -m staged; git commit -qam all")
	app.Agentbox("status")
	want.Equal(t, app.Sh("git cat-file --filters agentbox/x:db.secret"), "new-password")
	expectNoPlainText(t, app)
}
