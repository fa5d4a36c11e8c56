//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

func TestTeleportRefs(t *testing.T) {
	checkouts{
		"upstream, default branches and tags": {
			setup: `origin; git checkout -q feature; git remote add fork ../origin; git fetch -q fork; git tag -am nested v2 v1`,
			then: `is "$(git for-each-ref --format='%(refname:lstrip=2)' refs/heads refs/remotes refs/tags | xargs)" \
				'agentbox/box feature main fork/main origin/HEAD origin/feature origin/main v1 v2 v3'; git diff origin/main; git fsck`,
		},
		"stashes and other branches stay on the host": {
			setup: `diverge; git tag elsewhere other; echo stashed >a.txt; git stash -q; git gc -q`,
			then: `is "$(git stash list; git tag; git branch --format='%(refname:short)' | xargs)" 'agentbox/box main'
				git cat-file --batch-all-objects --batch >/tmp/objects; grep -aq second /tmp/objects; fails grep -aE 'stashed|theirs' /tmp/objects`,
		},
		"from a branch": {
			setup: `diverge; echo u >>a.txt; touch new`, flags: "--from-branch other", says: "stayed behind",
			like: `git clone -qb other . ../model; cd ../model`, then: `touch x; commit work`, lands: ".",
		},
		"from a tag, during a rebase": {
			setup: `diverge; git tag -am tag v1; fails git rebase other`, flags: "--from-branch v1",
			like: `git clone -qb main . ../model; cd ../model`,
		},
		"from the commit at HEAD": {setup: `seed; git branch same; echo u >>a.txt`, flags: "--from-branch same"},
		"on the current branch": {
			setup: `origin; echo u >>a.txt`, flags: "-b main",
			then: `is "$(git rev-parse --abbrev-ref HEAD @{u} | xargs)" 'main origin/main'`,
		},
		"branch is taken": {setup: `seed; git branch agentbox/box`, refused: true, says: "already exists"},
		"depth": {
			setup: `origin; git tag v2 HEAD~; echo u >>a.txt`, flags: "--depth 2",
			like: `git clone -q --depth 2 file://$PWD ../model; cd ../model; echo u >>a.txt`,
			then: `git fsck; commit work`, lands: ".",
		},
		"depth, of a shallow clone": {setup: `origin --depth 2`, flags: "--depth 5", then: `git fsck`},
	}.run(t, "local")
}

func TestTeleportOntoTheUsersBranch(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `diverge`)
	box := app.Create("box", "-b", "other")
	forward := box.Sh("git commit -q --allow-empty -m forward; git rev-parse HEAD")
	app.AwaitRef("other", forward)
	app.AwaitRef("refs/agentbox/box/HEAD", box.Sh("git commit -q --allow-empty --amend -m sideways; git rev-parse HEAD"))
	box.Destroy()
	if got := app.Sh("git rev-parse other"); got != forward {
		t.Errorf("the branch went from %s to %s", forward, got)
	}
}

func TestTeleportCappedHistoryCanFinishAnOperation(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `diverge; fails git cherry-pick main..other`)
	app.Create("box", "--depth", "1").Sh("git add a.txt; GIT_EDITOR=true git cherry-pick --continue; test -e d.txt; git fsck")
}

func TestTeleportSendsTheTipOfALargeHistoryFirst(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `origin; git config core.compression 0
		head -c 65M /dev/zero >large; commit large; git rm -q large; commit small; echo u >>a.txt`)
	// The older commits wait for as long as this file exists.
	gate := w.Home.Write("gate", "")
	beforePacking(t, w, `case "$*" in *--stdout) while [ -e `+gate+` ]; do sleep 0.05; done; esac`)

	app.TryAgentbox("create", "-y", "-n", "box", "--provider", w.Provider).Fails(0, "follow in the background")
	box := w.Box("box")
	app.AwaitRef("agentbox/box", box.Sh(checkoutPrelude+`is "$(git rev-list --count HEAD)" 1; commit work; git rev-parse HEAD`))

	w.Home.Run("rm", gate)
	want := app.Sh("git rev-list agentbox/box origin/main; git describe agentbox/box; echo false")
	rig.Eventually(t, func() error {
		if got := box.TrySh("git rev-list HEAD origin/main; git describe; git rev-parse --is-shallow-repository"); strings.TrimSpace(got.Stdout) != want {
			return fmt.Errorf("want\n%s\nbut %v", want, got)
		}
		return nil
	})
	box.Sh("git fsck --connectivity-only")
}

func TestTeleportBorrowsObjects(t *testing.T) {
	t.Parallel()
	for _, provider := range rig.Providers {
		t.Run(provider, func(t *testing.T) {
			checkouts{
				"with submodules": {
					setup: withSubmodules + `echo s | tee -a a.txt lib/a.txt; git add a.txt`, flags: "--seed worktree", says: "every branch and stash",
					then: `fails touch "$(cat .git/objects/info/alternates)/x"; git fsck; commit work`, lands: ".",
				},
				"umask 077": {setup: `umask 077; seed`, flags: "--seed worktree", refused: true, says: "umask 077"},
			}.run(t, provider)
		})
	}
	t.Run("shapes", func(t *testing.T) {
		checkouts{
			"shallow":  {setup: `origin --depth 1`, flags: "--seed worktree", then: `git fsck`},
			"blobless": {setup: `origin --filter=blob:none`, flags: "--seed worktree", then: `is "$(git show HEAD~2:a.txt)" one`},
		}.run(t, "local")
	})
}

func TestTeleportBorrowedObjectsSurviveGarbageCollection(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(_ *testing.T, w *rig.World) {
		app := buildCheckout(w, w.Home.Mkdir("app"), `diverge; git tag -am tag v1; fails git merge other; echo staged >b.txt; git add b.txt`)
		box := app.Create("box", "--seed", "worktree")
		const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
		app.Sh("git reset -q --hard HEAD~; git branch -qD other; git tag -d v1; " + prune)
		app.AwaitRef("agentbox/box", box.Sh("git fsck >&2; git commit -qam merged; git rev-parse HEAD"))

		// `git gc` in the box must keep objects that the host also has, since the host may delete them.
		box.Sh("git gc -q; git tag kept; git reset -q --hard HEAD~")
		app.AwaitRef("refs/agentbox/box/HEAD", box.Sh("git rev-parse HEAD"))
		app.AwaitRef("agentbox/box", box.Sh("git rev-parse HEAD"))
		app.Sh(prune)
		box.Sh("git fsck")

		w.Home.Agentbox("stop", "box")
		w.Home.Run("mv", "app", "moved")
		box.TrySh("true").Fails(1, app.Path, "--seed worktree")
		w.Home.Run("mv", "moved", "app")
		box.Sh("git repack -aq; rm .git/objects/info/alternates; git fsck")
	})
}
