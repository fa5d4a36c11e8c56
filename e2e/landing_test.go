//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

const commitFunction = `commit() { echo "$1" >>"$1.txt"; git add -A; git commit -qm "$1"; git rev-parse HEAD; }; `

var errNotYet = errors.New("not yet")

func expect(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestEveryBranchLandsThroughRewritesAndDowntime(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")

	app.AwaitRef("agentbox/x", box.Sh(commitFunction+"commit one"))
	app.AwaitRef("agentbox/x", box.Sh("git commit -q --amend -m amended; git rev-parse HEAD"))
	app.AwaitRef("refs/agentbox/x/heads/topic", box.Sh(commitFunction+"git checkout -qb topic HEAD~; commit topic"))
	app.AwaitRef("agentbox/x", box.Sh("git rebase -q topic agentbox/x; git pack-refs --all; git rev-parse HEAD"))
	app.AwaitRef("refs/agentbox/x/heads/topic/deep/er", box.Sh(commitFunction+"git branch -qD topic; git checkout -qb topic/deep/er; commit deep"))
	app.AwaitRef("refs/agentbox/x/HEAD", box.Sh(commitFunction+"git checkout -q --detach; commit detached"))

	// This commit is made once the box has noticed that the relay is gone.
	box.Sh(`git checkout -q agentbox/x; git config remote.away.url /none; git config remote.away.vcs agentbox
		setsid sh -c 'until git ls-remote away 2>&1 | grep -q "not connected"; do sleep 0.1; done; git commit -q --allow-empty -m offline; touch done' </dev/null >/dev/null 2>&1 &`)
	app.Agentbox("relay", "stop")
	rig.Eventually(t, func() error {
		if app.TrySh("ls ~/.agentbox/providers/local/*/workspace/done").Code != 0 {
			return errNotYet
		}
		return nil
	})
	app.AwaitRef("agentbox/x", box.Sh("git log -1 --grep offline --format=%H"))
}

func TestVisibleBranchKeepsTheUsersCommits(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	w.ServeGitByPath().Publish(app, "app")
	box := app.Create("x")
	users := app.Sh(commitFunction + "git checkout -q agentbox/x; commit user; git push -q origin HEAD:shared; git checkout -q main")

	app.AwaitRef("refs/agentbox/x/heads/agentbox/x", box.Sh(commitFunction+"commit box"))
	expect(t, app.Agentbox("status"), "held back on the host: it has commits on the host")
	app.AwaitRef("agentbox/x", users)

	// Once the box has the user's commit, the branch follows; but not to a history that drops it again.
	merged := box.Sh("git pull -q --no-rebase --no-edit origin shared; git rev-parse HEAD")
	app.AwaitRef("agentbox/x", merged)
	box.Sh("git reset -q --hard HEAD~")
	expect(t, app.Agentbox("status"), "held back")
	app.AwaitRef("agentbox/x", merged)
}

func TestUsersBranchOnlyMovesForwardAndStays(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("git branch feature; git branch idle")
	box := app.Create("x", "-b", "feature")
	first := box.Sh(commitFunction + "commit one")
	app.AwaitRef("feature", first)
	box.Sh("git commit -q --amend -m rewritten")
	expect(t, app.Agentbox("status"), "held back")
	expect(t, app.Agentbox("destroy", "-y"), "heads/feature")
	app.AwaitRef("feature", first)

	app.Create("y", "-b", "idle").Destroy()
	app.Sh("git rev-parse --verify idle")
}

func TestOneMalformedCommitDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")
	good := box.Sh(`
		printf 'tree %s\nauthor nobody\n\nbad\n' "$(git rev-parse HEAD^{tree})" | git hash-object -w -t commit --literally --stdin >.git/refs/heads/bad
		git commit -q --allow-empty -m good; git rev-parse HEAD`)
	app.AwaitRef("agentbox/x", good)
	expect(t, app.Agentbox("status"), "not landed: bad:")
	app.Sh("git fsck --strict")

	// That commit cannot be saved either, so destroy needs --discard.
	app.TryAgentbox("destroy", "-y").Fails(1, "could not be saved", "--discard")
	box.Sh("true")
}

func TestQuotaBoundsWhatLands(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")
	app.Agentbox("config", "set", "box.landingQuota", "1")
	box.Sh("head -c 3000000 /dev/urandom >big; git add big; git commit -qm big")
	expect(t, app.Agentbox("status"), "quota of 1")
	expect(t, app.Agentbox("status"), "not landed")
	app.Sh(`test "$(git rev-parse agentbox/x)" = "$(git rev-parse main)"; test -z "$(find .git/objects -size +500k)"`)

	app.Agentbox("config", "set", "box.landingQuota", "10")
	app.Agentbox("status")
	app.AwaitRef("agentbox/x", box.Sh("git rev-parse HEAD"))
}

func TestLargeFilesLandWithTheirCommits(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("git lfs install; git lfs track '*.bin'; git add -A; git commit -qm lfs")
	box := app.Create("x")
	app.AwaitRef("agentbox/x", box.Sh("seq 5000 >data.bin; git add -A; git commit -qm data; git rev-parse HEAD"))
	box.Destroy()
	app.Sh("git merge -q agentbox/x; seq 5000 | cmp - data.bin")
}

func TestDestroySavesEveryKindOfWork(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh(commitFunction + "git init -q ../lib; (cd ../lib; commit lib); git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
	box := app.Create("x")
	box.Sh(commitFunction + `
		git checkout -qb side; commit on-a-branch; git checkout -q --detach; commit under-a-tag; git tag only; git checkout -q agentbox/x
		echo stashed-first >>README.md; git stash -q; echo stashed-second >new.txt; git stash -qu
		git worktree add -q /tmp/tree; echo in-a-worktree >/tmp/tree/w.txt
		git init -q made; (cd made; commit in-a-new-repository; echo dirty-in-it >d.txt)
		git clone -q . cloned
		echo in-a-submodule >>lib/lib.txt
		git update-index --assume-unchanged src/greet.sh; echo assumed >>src/greet.sh
		echo only-staged >s.txt; git add s.txt; echo then-unstaged >s.txt; echo untracked >u.txt`)
	app.Agentbox("stop")
	output := app.Agentbox("destroy", "-y")
	if strings.Contains(output, "cloned") {
		t.Errorf("an untouched clone was saved:\n%s", output)
	}

	const everything = "git gc -q --prune=now; git grep -h '' $(git rev-list --glob=refs/agentbox-saved)"
	expect(t, app.Sh(everything), "on-a-branch", "under-a-tag", "stashed-first", "stashed-second", "in-a-worktree",
		"in-a-new-repository", "dirty-in-it", "assumed", "only-staged", "then-unstaged", "untracked")
	expect(t, app.Sub("lib").Sh(everything), "in-a-submodule")
	app.Sh(`test -z "$(git for-each-ref refs/agentbox refs/heads/agentbox)"`)

	// The commands that it prints work.
	for line := range strings.Lines(output) {
		if _, command, ok := strings.Cut(line, ": git "); ok {
			app.Sh("git " + command)
		}
	}
	app.Sh("grep untracked ../app-x/u.txt; git rev-parse --verify saved/side; test -f new.txt")
}
