//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const gitCrypt = `git-crypt init >/dev/null; echo '*.secret filter=git-crypt diff=git-crypt' >.gitattributes; echo old-password >db.secret
	git add -A; git commit -qm encrypt`

func expectNoPlainText(t *testing.T, repo rig.Dir) {
	t.Helper()
	want.Equal(t, repo.Sh("git cat-file --batch-all-objects --batch | grep -a -e -password || true"), "")
}

func TestGitCryptFilesLeaveABoxEncrypted(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-crypt")
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		app.Sh(gitCrypt + "; echo my-password >mine.secret")
		origin := w.ServeGitByPath().Publish(app, "app")
		box := app.Create("x")
		expectNowhere(t, box, "GITCRYPTKEY")

		expect(t, box.Sh("echo new-password >>db.secret; git diff"), "+new-password")
		box.Sh("git -c core.hooksPath=/dev/null commit -q --no-verify -am rotate; git push -q; echo third-password >other.secret")
		expect(t, app.Agentbox("diff"), "+new-password", "+third-password")
		app.Agentbox("merge")
		app.Agentbox("apply")
		want.Equal(t, app.Sh("cat db.secret other.secret; git status --porcelain"), "old-password\nnew-password\nthird-password\n?? mine.secret\n?? other.secret")

		id := box.Status().ID
		box.Sh("echo stashed-password >db.secret; git stash -q; echo last-password >db.secret; rm -rf .git")
		app.Agentbox("destroy", "-y")
		want.Equal(t, app.Sh("git cat-file --filters refs/agentbox-saved/"+id+"/work:db.secret"), "last-password")
		expectNoPlainText(t, app)
		expectNoPlainText(t, origin)
	})
}
