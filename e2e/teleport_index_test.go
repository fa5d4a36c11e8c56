//go:build e2e

package e2e

import "testing"

func TestTeleportOperationsInProgress(t *testing.T) {
	checkouts{
		"stash pop": {
			setup: `seed; echo mine >a.txt; git stash -q; echo yours >a.txt; commit yours; fails git stash pop`,
			then:  `git checkout --theirs a.txt; is "$(cat a.txt)" mine; commit resolved`,
		},
		"cherry-pick": {
			setup: `diverge; fails git cherry-pick other~`,
			then:  `git add a.txt; GIT_EDITOR=true git cherry-pick --continue; is "$(git log -1 --format=%s)" theirs`, lands: ".",
		},
		"cherry-pick of several, signed": {
			setup: `diverge; git config gpg.program false; fails git cherry-pick -x -Skey main..other`,
			flags: "--depth 2",
			then:  `git add a.txt; GIT_EDITOR=true git cherry-pick --continue; is "$(cat d.txt)" later; git log -1 | grep 'cherry picked'`, lands: ".",
		},
		"cherry-pick aborted in the box": {
			setup: `diverge; fails git cherry-pick other other~`,
			then:  `git cherry-pick --abort; is "$(git log -1 --format=%s)$(git status --porcelain)" second`,
		},
		"revert": {
			setup: `seed; echo again >>a.txt; commit third; fails git revert HEAD~`,
			then:  `git add a.txt; GIT_EDITOR=true git revert --continue; is "$(git log -1 --format=%s)" 'Revert "second"'`,
		},
		"merge with autostash": {
			setup: `diverge; echo kept >>b.txt; fails git merge --autostash other`,
			then:  `git commit -qa --no-edit; grep kept b.txt; git fsck`, lands: ".",
		},
		"octopus merge, not yet committed": {
			setup: `seed; for b in x y; do git checkout -qb $b main; touch $b; commit $b; done; git checkout -q main; git merge --no-ff --no-commit x y`,
			then:  `git commit -q --no-edit; git rev-parse --verify HEAD^3`,
		},
		"squash merge": {
			setup: `diverge; fails git merge --squash other`,
			then:  `git commit -qa --no-edit; git log -1 | grep Squashed`,
		},
		"modify and delete, add and add, rename and rename": {setup: `seed; git checkout -qb other
			git rm -q a.txt; echo theirs >>b.txt; echo theirs >new; git mv src/c.txt theirs.txt; commit theirs; git checkout -q main
			git rm -q b.txt; echo ours >>a.txt; echo ours >new; git mv src/c.txt ours.txt; commit ours; fails git merge other; rm b.txt`},
		"file against folder, link against file": {setup: `seed; git checkout -qb other; echo f >x; ln -sf a.txt b.txt; commit theirs
			git checkout -q main; mkdir x; echo g >x/g; echo ours >>b.txt; commit ours; fails git merge other`},
		"merge in a linked worktree": {
			setup: `diverge; git worktree add -q ../side; cd ../side; fails git merge other`,
			then:  `git merge --abort; is "$(git status --porcelain)" ""`,
		},
		"rebase": {setup: `diverge; fails git rebase other`, refused: true, says: "git rebase --abort"},
	}.run(t, "local")
}

func TestTeleportIndexStates(t *testing.T) {
	checkouts{
		"intent to add of every kind": {setup: `seed; touch was-empty; commit empty; git rm -q --cached was-empty
			echo x | tee gone tool ':(odd)*' forced.log; touch empty; chmod +x tool; ln -s a.txt link
			git rm -q --cached a.txt b.txt; git add -N .; git add -Nf forced.log; rm gone b.txt`},
		"intent to add, then changed in kind": {setup: `seed; echo x | tee tool link folder; git add -N .
			chmod +x tool; ln -sf a.txt link; rm folder; mkdir folder; touch folder/x`},
		"intent to add, with flags": {setup: `seed; echo x | tee one two; git add -N .
			git update-index --assume-unchanged one; git update-index --skip-worktree two`},
		"intent to add, without commits": {setup: `git init -q; echo x | tee one two; git add -N .; rm two`},
		"intent to add a repository":     {setup: `seed; library inner; git add -N inner`},
		"assume-unchanged": {setup: `seed; git update-index --assume-unchanged a.txt b.txt src/c.txt .gitignore
			echo hidden >>a.txt; rm b.txt; ln -sf nowhere src/c.txt`},
		"skip-worktree": {setup: `seed; git update-index --skip-worktree a.txt b.txt src/c.txt; git update-index --assume-unchanged a.txt
			echo hidden >>a.txt; rm b.txt`},
		"sparse index": {
			setup: `seed; mkdir -p far/off near; echo f | tee far/off/f near/n; commit far; git sparse-checkout set --sparse-index src
				echo u >>src/c.txt; mkdir near; echo back >near/n; echo new >near/new`,
			then: `git sparse-checkout add far; is "$(cat far/off/f)" f`,
		},
		"sparse patterns in a linked worktree": {
			setup: `seed; git worktree add -q ../side; cd ../side; git sparse-checkout set --no-cone '/*' '!b.txt'`,
			then:  `git sparse-checkout reapply; test ! -e b.txt; git sparse-checkout disable; test -e b.txt`,
		},
		"split index, version 4, untracked cache": {setup: `seed; git config core.splitIndex true; git config feature.manyFiles true
			git update-index --split-index --index-version 4; echo s >>a.txt; git add a.txt; git rm -q b.txt; touch new; git status`},
		"no index":                  {setup: `seed; rm .git/index`},
		"empty repository":          {setup: `git init -q`},
		"orphan branch":             {setup: `seed; git checkout -q --orphan fresh`},
		"locked index":              {setup: `seed; echo u >>a.txt; touch .git/index.lock`},
		"tracked, though ignored":   {setup: `seed; echo 1 | tee old.log new.log; git add -f old.log; commit log; git add -f new.log; echo 2 >>old.log`},
		"ignored by untracked rule": {setup: `seed; mkdir cache; echo '*' >cache/.gitignore; touch cache/kept; git add -f cache/kept; echo '*.txt' >src/.gitignore`},
		"staged file becomes folder": {setup: `seed; rm -r a.txt src; mkdir a.txt; echo x >a.txt/x; echo y >src; git add -A
			rm -r a.txt src; echo back >a.txt; mkdir src; echo z >src/z`},
		"settings that hide changes": {
			setup: `seed; git config status.showUntrackedFiles no; touch new`,
			then:  `is "$(git status --porcelain)" ""`,
		},
	}.run(t, "local")
}
