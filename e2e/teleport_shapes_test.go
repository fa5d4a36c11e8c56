//go:build e2e

package e2e

import (
	"testing"

	"agentbox/e2e/rig"
)

const withSubmodules = `library ../deep; library ../lib; (cd ../lib; submodule add ../deep deep; commit deep)
	seed; submodule add ../lib lib; commit lib; submodule update --init --recursive
`

func TestTeleportRepositoryShapes(t *testing.T) {
	checkouts{
		"separate git folder": {setup: `seed --separate-git-dir ../app.git; echo u >>a.txt`, then: `commit work`, lands: "."},
		"git folder in the work tree": {
			setup: `seed; git init -q --separate-git-dir meta; echo u >>a.txt`,
			like:  `git clone -q . ../model; cd ../model; echo u >>a.txt`,
		},
		"worktree of a bare repository": {
			setup: `library ../origin; git clone -q --bare ../origin .bare; git -C .bare worktree add -q ../main main; cd main; echo u >>a.txt`,
			then:  `commit work`, lands: ".",
		},
		"bare repository": {setup: `git init -q --bare`, refused: true, says: "no work tree"},
		"alternates":      {setup: `library ../origin; git clone -q --shared ../origin .; echo u >>a.txt`, then: `git fsck; commit work`, lands: "."},
		"shallow, deepened in the box": {
			setup: `origin --depth 1`,
			then:  `git fetch -q --unshallow; is "$(git rev-list --count HEAD)" 3; git fsck`,
		},
		"blobless": {setup: `origin --filter=blob:none; echo u >>a.txt`, then: `is "$(git show HEAD~2:a.txt)" one; commit work`, lands: "."},
		"treeless": {setup: `origin --filter=tree:0; echo u >>a.txt`, then: `is "$(git show HEAD~2:a.txt)" one; commit work`, lands: "."},
		"blobless and sparse": {
			setup: `origin --filter=blob:none --sparse; echo u >>a.txt; git add a.txt; mv ../origin ../away`,
		},
		"blobless, from another commit": {
			setup: `origin --filter=blob:none`,
			flags: "--from-branch origin/feature", like: `git clone -qb feature ../origin ../model; cd ../model`,
		},
		"treeless, from another commit": {
			setup: `origin --filter=tree:0`,
			flags: "--from-branch origin/feature", like: `git clone -qb feature ../origin ../model; cd ../model`,
		},
		"replaced objects": {setup: `seed; git commit -q --allow-empty -m third; git replace --graft HEAD HEAD~2
			git replace $(echo old | git hash-object -w --stdin) $(echo new | git hash-object -w --stdin)`, then: `git fsck`},
		"grafts": {setup: `seed; git rev-parse HEAD >.git/info/grafts`, then: `git log`},
	}.run(t, "local")
}

func TestTeleportSubmodules(t *testing.T) {
	checkouts{
		"dirty at every depth": {
			setup: withSubmodules + `echo u | tee -a a.txt lib/a.txt lib/deep/a.txt lib/deep/new; git -C lib/deep add a.txt`,
			then:  `submodule status --recursive; git submodule foreach --recursive git fsck; cd lib/deep; commit work`, lands: "lib/deep",
		},
		"unpushed commits": {setup: withSubmodules + `for d in lib/deep lib; do (cd $d; echo u >>a.txt; commit unpushed); done; git add lib`},
		"moved back": {
			setup: withSubmodules + `git -C lib/deep checkout -q HEAD~`,
			then:  `submodule update --no-fetch --recursive; is "$(git status --porcelain)" ""`,
		},
		"renamed":         {setup: withSubmodules + `git mv lib vendor`},
		"not initialised": {setup: withSubmodules + `submodule deinit -f lib`, then: `test -d lib`},
		"deleted":         {setup: withSubmodules + `rm -rf lib`},
		"untracked again": {setup: withSubmodules + `git rm -q --cached lib`},
		"became a file":   {setup: withSubmodules + `rm -rf lib; echo file >lib`},
		"ignored":         {setup: withSubmodules + `git config submodule.lib.ignore all; echo u >>lib/a.txt`, then: `is "$(git status --porcelain)" ""`},
		"conflicted": {
			setup: withSubmodules + `base=$(git -C lib rev-parse HEAD)
				for b in other ours; do git checkout -qb $b main; (cd lib; git checkout -q $base; touch $b; commit $b); commit $b; done; fails git merge other`,
			then: `git -C lib merge -q --no-edit $(git rev-parse :3:lib); commit merged`,
		},
		"started from inside": {setup: withSubmodules + `cd lib; echo u >>deep/a.txt`},
		"from another commit": {
			setup: withSubmodules + `git branch old; echo u >>a.txt; commit newer; echo u | tee -a lib/a.txt lib/deep/a.txt`,
			flags: "--from-branch old", says: "stayed behind",
			like: `git clone -qb old . ../model; cd ../model; git remote rm origin; submodule update --init --recursive`,
		},
	}.run(t, "local")
}

func TestTeleportFolders(t *testing.T) {
	checkouts{
		"several repositories": {
			setup: `library api; mkdir -p web/site; (cd web/site; git clone -q ../../api .); echo u | tee -a notes api/a.txt web/site/b.txt`,
			then:  `test ! -e .git; is "$(git -C api remote)" ""; cd web/site; git fetch origin; commit work`, lands: "web/site",
		},
		"worktree inside its repository": {
			setup: `seed; git worktree add -q trees/side; echo u >>trees/side/a.txt`,
			then:  `cd trees/side; commit work`,
		},
		"nested, with no commits":  {setup: `seed; git init -q inner; touch inner/new`},
		"nested, added by mistake": {setup: `seed; library inner; commit embedded; echo u >>inner/a.txt`},
		"nested, in a file's place": {setup: `seed; git update-index --assume-unchanged src/c.txt; rm *.txt src/c.txt
			library a.txt; library src/c.txt; git init -q b.txt`},
		"nested, among tracked files": {
			setup: `seed; git init -q src; echo u >>src/c.txt`,
			says:  "src/.git stayed behind",
		},
		"no git":           {setup: `mkdir src; echo a >src/a; ln -s src link; chmod +x src/a`, says: "no git", then: `test ! -e .git`},
		"empty":            {setup: `true`},
		"dotfiles in home": {setup: `git init -q ~; echo '*' >~/.gitignore; echo a >a.txt`, says: "no git"},
		"home":             {setup: `cd`, refused: true, says: "not a project"},
		"root":             {setup: `true`, flags: "-w /", refused: true, says: "not a project"},
	}.run(t, "local")
}

func TestTeleportFollowsGitsVariables(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := buildCheckout(w, w.Home.Mkdir("app"), `seed; library inner; echo u >>a.txt`)
	want := app.Sh(checkoutState)
	app.Sh(`mv .git ../app.git; cd src; GIT_DIR=../../app.git GIT_WORK_TREE=.. agentbox create -y -n box --provider local`)
	box := w.Box("box")
	expectSameLines(t, "the box", box.Sh(checkoutState), want)
	w.Home.Sub("app.git").AwaitRef("agentbox/box", box.Sh("git commit -qam work; git rev-parse HEAD"))
}
