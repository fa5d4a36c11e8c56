//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

// plainSteps runs on the host and in a box, each with its own remote. Both make the same commits,
// so their output must be the same except for the remote's name.
const plainSteps = `
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
url=$(git remote get-url origin)
step() { echo "== $*"; code=0; git "$@" 2>&1 || code=$?; echo "exit $code"; }
commit() { echo "$1" >"$1"; git add "$1"; git commit -qm "$1"; }
git checkout -q -b topic; commit one
step push origin HEAD
step push origin HEAD
git commit -q --amend -m other
step push origin topic
step push --force-with-lease=topic:origin/main origin topic
step push --force-with-lease origin topic
step push --force-with-lease=fresh: origin topic:fresh
commit two
step push --dry-run origin topic
step push --atomic origin topic topic:protected
step push origin topic topic:protected
step push -o ticket=7 -o 'two words' origin topic:options
git tag light; git tag -am notes v1
step push --tags origin
git tag -f light HEAD~ >/dev/null
step push origin light
step push --force origin light
step push origin --delete fresh v1
step push --porcelain origin topic:porcelain
step ls-remote --symref origin
git update-ref refs/remotes/origin/gone HEAD
step fetch --prune origin
step for-each-ref refs/remotes
cd "$(mktemp -d)"
step clone -q --depth 1 -b topic "$url" shallow
step -C shallow remote -v
step -C shallow fetch -q --deepen 1
step -C shallow log --oneline
step -C shallow fetch -q --unshallow
step -C shallow log --oneline
step clone -q --filter=blob:none --no-checkout -b topic "$url" lazy
step -C lazy rev-list --objects --missing=print --quiet HEAD -- two
step -C lazy show HEAD:two
step ls-remote --heads "$url"
`

const guardingHook = `#!/bin/sh
[ "$1" != refs/heads/protected ] || { echo "this branch is protected"; exit 1; }
`

const echoingHook = `#!/bin/sh
cat >/dev/null
[ "${GIT_PUSH_OPTION_COUNT:-0}" = 0 ] || echo "options: $GIT_PUSH_OPTION_0, $GIT_PUSH_OPTION_1"
`

func TestGitInABoxMatchesPlainGit(t *testing.T) {
	t.Parallel()
	for kind, format := range map[string]string{"http": "sha1", "ssh": "sha256"} {
		t.Run(kind+" with "+format, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "local")
			w.Setenv("GIT_DEFAULT_HASH", format)
			w.Setenv("GIT_AUTHOR_DATE", "1700000000 +0000")
			w.Setenv("GIT_COMMITTER_DATE", "1700000000 +0000")
			forge := gitServers[kind](w)
			publish := func(name string) (project, origin rig.Dir) {
				project = w.Project(name)
				origin = forge.Publish(project, name)
				origin.Write("hooks/update", guardingHook)
				origin.Write("hooks/post-receive", echoingHook)
				origin.Sh("git config receive.advertisePushOptions true; git config uploadpack.allowFilter true")
				return project, origin
			}
			plain, plainOrigin := publish("plain")
			boxed, boxedOrigin := publish("boxed")
			boxed.Agentbox("config", "set", "box.autoApproveHostActions", "true")

			want := plain.Sh(plainSteps)
			expect(t, want, "stale info", "this branch is protected", "options: ticket=7, two words", "forced update", "[deleted]")
			if got := strings.ReplaceAll(boxed.Create("x").Sh(plainSteps), "/boxed", "/plain"); got != want {
				w.Root.Write("host", want+"\n")
				w.Root.Write("box", got+"\n")
				t.Errorf("the box differs:\n%s", w.Root.Try("diff", "-u", "host", "box").Stdout)
			}
			expectSameLines(t, "the remote's refs", boxedOrigin.Sh("git for-each-ref"), plainOrigin.Sh("git for-each-ref"))
		})
	}
}

func TestOddRemoteWithSeveralPushURLs(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	web := w.ServeGitOverHTTP()
	folder := w.ServeGitByPath()
	first := web.Publish(app, "app")
	folder.Dir.Run("git", "init", "-q", "--bare", "copy.git")
	app.Sh(`git remote rename origin Team/up.stream
		git remote set-url --add --push Team/up.stream ` + web.URL + `/app.git
		git remote set-url --add --push Team/up.stream ` + folder.URL + `/copy.git`)
	box := app.Create("x")

	expectSameLines(t, "the remotes", box.Sh("git remote -v"), app.Sh("git remote -v"))
	commit := box.Sh(commitFile("mine") + "; git push -q; git fetch -q Team/up.stream")
	first.AwaitRef("agentbox/x", commit)
	folder.Dir.Sub("copy.git").AwaitRef("agentbox/x", commit)
}
