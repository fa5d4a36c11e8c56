//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestPushOfSecretsOrCIDefinitionsAsks(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	origin := w.ServeGitByPath().Publish(app, "app")
	w.Home.Write("keys/deploy", "made-up\r\nkey\r\n")
	app.Write("agentbox.yaml", "carry: [~/keys]\n")
	box := app.Create("x", "--carry-yes")
	plain := box.Sh(commitFunction + "commit plain; git push -q")

	// The file is from a carried folder outside the project. It is renamed, stored with other line ends, and gone again at the tip.
	box.Sh("cp ~/keys/deploy notes.txt; git -c core.autocrlf=input add notes.txt; git commit -qm notes; git rm -qf notes.txt; git commit -qm tidy")
	q := startAsking(t, app, "git push")
	expect(t, q.Title, "with notes.txt")
	expect(t, strings.Join(q.Lines, "\n"), "notes.txt, a copy of the carried file /home/vscode/keys/deploy")
	expect(t, q.answer("deny"), "failed")

	// The host still knows the carried file after a restore, and the user's own push needs approval too.
	box.Destroy()
	w.Home.Write("keys/deploy", "another")
	app.Agentbox("restore", "x", "-y")
	tip := box.Sh("git rev-parse HEAD")
	app.TryAgentbox("git", "push", "--allow", plain).Fails(1, "notes.txt", "--allow "+tip[:12])
	app.TryAgentbox("git", "pr").Fails(1, "notes.txt")
	want.Equal(t, origin.Sh("git rev-parse agentbox/x"), plain)
	app.Agentbox("git", "push", "--allow", tip[:12])

	tip = box.Sh("echo 'image: x' >.gitlab-ci.yml; git add .gitlab-ci.yml; git commit -qm ci; git rev-parse HEAD")
	q = startAsking(t, app, "git push")
	want.Equal(t, strings.HasSuffix(q.Title, "with .gitlab-ci.yml"), true)
	expect(t, q.answer("approve"), "ok")
	origin.AwaitRef("agentbox/x", tip)

	// Commits that the remote already has need no approval.
	origin.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit later; git push -q"))

	tip = box.Sh("echo A=b >.env; git add -f .env; git commit -qm env; git rev-parse HEAD")
	term := app.Terminal(w.Binary(), "git", "push")
	term.Await("anyway?")
	term.Enter("y")
	origin.AwaitRef("agentbox/x", tip)
}

func TestPushOfASubmoduleIsCheckedToo(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := newSuperproject(w, "app")
	app.Sh("echo .env >>.git/info/exclude; echo LOGIN=made-up >.env")
	box := app.Create("x", "--with-env")
	box.Sh("cp .env lib/settings.txt; git -C lib add settings.txt; " + bumpSubmodule)

	q := startAsking(t, app.Dir, "git push --recurse-submodules=on-demand")
	expect(t, strings.Join(q.Lines, "\n"), "settings.txt, a copy of the carried file .env")
	expect(t, q.answer("deny"), "failed")
	refused := app.TryAgentbox("git", "push", "--recurse-submodules=on-demand")
	refused.Fails(1, "settings.txt")
	want.Equal(t, app.outcome(refused), `ok=false top="" lib=""`)
	allowed := app.TryAgentbox("git", "push", "--recurse-submodules=on-demand", "--allow", box.Sh("git -C lib rev-parse HEAD"))
	want.Equal(t, app.outcome(allowed), `ok=true top="outer" lib="inner"`)
}
