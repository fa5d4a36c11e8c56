//go:build e2e

package work

import (
	"context"
	"errors"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
)

const (
	withRemote = "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main\n"
	teammate   = "(git clone -q ../origin ../mate; cd ../mate; work teammate; git push -q)\n"
	pullInBox  = "git pull -q --rebase --autostash $host/../origin main\n"
)

func TestReview(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]reviewCase{
		"a renamed branch": {inBox: "git branch -m other; work new", shown: shown{changes: "new.txt: +new"}},
		"the user's work, only in an older commit": {before: "echo private >notes", inBox: "save; git rm -q --cached notes; git commit -qm oops",
			shown: shown{teleported: "notes: +private"}},
		"the user's work, under a new name": {before: "sed -i 1s/.*/private/ long", inBox: "git mv long moved; save",
			shown: shown{changes: "moved:", teleported: "long: -1 +private"}},
		"the user's work, discarded since": {before: "echo private >notes", inBox: "save", onHost: "rm notes",
			shown: shown{teleported: "notes: +private", notes: "since discarded your work on notes"}},
		"the user's work, committed on both sides": {before: "echo mine >notes", inBox: "save; work new", onHost: "save mine", shown: shown{changes: "new.txt: +new"}},
		"a new file moved":                         {before: "seq 9 >notes", inBox: "mv notes kept", shown: shown{changes: "kept:", notes: "has moved notes"}},
		"a new file added to":                      {before: "seq 9 >notes", inBox: "echo agent >>notes", shown: shown{changes: "notes: +agent", notes: "has added to notes"}},
		"the agent's stash":                        {inBox: "echo agent >>a; git stash -q", shown: shown{notes: "stashed changes to a"}},
		"a side branch":                            {inBox: "git switch -qc side; work aside; git switch -q -", shown: shown{notes: "on refs/agentbox/x/heads/side"}},
		"a side branch, merged here":               {inBox: "git switch -qc side; work aside; git switch -q -", onHost: "git merge -q refs/agentbox/x/heads/side"},
		"a repository made in the box":             {inBox: "git clone -q . inner", shown: shown{notes: "repository of its own at inner"}},
		"stashed":                                  {before: "echo mine >>a; echo mine >notes", inBox: "git stash -qu; echo agent >>a", shown: shown{changes: "a: +agent"}},
		"no longer tracked":                        {inBox: "git rm -q --cached b; echo b >>.gitignore; save", shown: shown{changes: ".gitignore: +b", notes: "no longer tracks b"}},
		"a folder put back":                        {before: "rm -r src; echo mine >src", inBox: "rm src; git checkout -q .; echo agent >>a", shown: shown{changes: "a: +agent", notes: "thrown away"}},
		"merged":                                   {inBox: "work old", onHost: "git merge -q agentbox/x", inBoxAgain: "work new", shown: shown{changes: "new.txt: +new"}},
		"squashed": {inBox: "work old; sed -i 2s/.*/v1/ long; save", onHost: "git merge -q --squash agentbox/x; save squashed", inBoxAgain: "sed -i s/v1/v2/ long",
			shown: shown{changes: "long: -v1 +v2"}},
		"the host has moved on":          {inBox: "work new", onHost: "work host; echo host >>a; save", shown: shown{changes: "new.txt: +new"}},
		"the start amended":              {before: "work mine", inBox: "echo agent >>mine.txt; git commit -qa --amend -m both", shown: shown{changes: "mine.txt: +agent"}},
		"the start amended, with a move": {before: "sed -i 1s/.*/mine/ long; save", inBox: "git mv long moved; git commit -q --amend -m both", shown: shown{changes: "moved:"}},
		"the start made uncommitted":     {before: "work mine", inBox: "git reset -q HEAD~; echo agent >>a", shown: shown{changes: "a: +agent"}},
		"started from elsewhere":         {before: "work mine", inBox: "git switch -qc own HEAD~; work new", shown: shown{changes: "new.txt: +new", notes: "lacks their changes to mine.txt"}},
		"amended out of the start": {before: "echo key >key; work mine; git add key; git commit -q --amend -m wip", inBox: "git rm -q key; git commit -q --amend -m clean",
			shown: shown{notes: "lacks their changes to key. Those changes stay here"}},
		"merged, then amended": {inBox: "sed -i '5s/.*/v1/; 20s/.*/extra/' long; save", onHost: "git merge -q agentbox/x", inBoxAgain: "sed -i 's/v1/v2/; s/extra/20/' long; git commit -qa --amend -m v2",
			shown: shown{changes: "long: -v1 +v2", notes: "lacks their changes to long"}},
		"picked, then removed":                      {inBox: "work old", onHost: "work host; git cherry-pick agentbox/x", inBoxAgain: "git rm -q old.txt; save", shown: shown{changes: "old.txt: -old"}},
		"committed here, and not in the box":        {inBox: "sed -i 2s/.*/v1/ long; save; sed -i 20s/.*/loose/ long", onHost: "sed -i 20s/.*/loose/ long; save", shown: shown{changes: "long: -2 +v1"}},
		"a submodule moved back":                    {before: "work mine;" + addSubmodule, inBox: "git -C lib checkout -q HEAD~; save", shown: shown{changes: "lib: -Subproject +Subproject", notes: "lacks their changes to lib/mine.txt"}},
		"a submodule moved on to the user's commit": {before: addSubmodule, onHost: "cd lib; work mine", inBoxAgain: "git -C lib pull -q $host/lib HEAD; save", shown: shown{changes: "lib: -Subproject +Subproject"}},
		"a submodule moved on":                      {before: addSubmodule, inBox: "(cd lib; work inner); save", shown: shown{changes: "lib/inner.txt: +inner"}},
		"a repository made anew":                    {before: "echo mine >notes", inBox: "rm -rf .git; git init -q; echo agent >>a; save", shown: shown{changes: "a: +agent", teleported: "notes: +mine"}},
		"a pull on both sides":                      {before: withRemote + "work unpushed", inBox: "work new", onHost: teammate + "git pull -q --no-rebase --no-edit", inBoxAgain: pullInBox, shown: shown{changes: "new.txt: +new"}},
		"a pull, and a fetch":                       {before: withRemote, inBox: "work new", onHost: teammate + "git fetch -q", inBoxAgain: pullInBox, shown: shown{changes: "new.txt: +new", notes: "also bring 1 commit"}},
		"a pull in the box alone":                   {before: withRemote, onHost: teammate, inBoxAgain: pullInBox, shown: shown{changes: "teammate.txt: +teammate"}},
		"a forged remote":                           {before: withRemote, inBox: "work hidden; git update-ref refs/remotes/origin/main HEAD", shown: shown{changes: "hidden.txt: +hidden"}},
		"its own push":                              {before: withRemote, inBox: "work new; git push -q $host/../origin HEAD", onHost: "git fetch -q", shown: shown{changes: "new.txt: +new"}},
		"another branch here":                       {before: "git switch -qc other; work unreviewed", inBox: "work new", onHost: "git switch -q main", shown: shown{changes: "new.txt: +new", notes: "A merge into main would also bring 1 commit"}},
		"a resolved conflict": {inBox: "echo box >a; save", onHost: "echo host >a; save; work host", inBoxAgain: "git pull -q --no-rebase $host main || echo both >a",
			shown: shown{changes: "a: -host +both", committed: "a: -host +box"}},
		"an unresolved conflict": {inBox: "echo box >a; save", onHost: "echo host >a; save", inBoxAgain: "git pull -q --no-rebase $host main || sed -i 's/^>>>>>>> .*/>>>>>>> main/' a",
			shown: shown{changes: "a: +<<<<<<< HEAD +box +======= +>>>>>>> main", notes: "not resolved its conflicts in a"}},
	} {
		t.Run(name, c.check)
	}
}

func TestReviewNamesWhatTheNextApplyReverts(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo draft >draft; sed -i '5s/.*/v1/; 20s/.*/kept/' long; echo v1 >>a")
	f.must("apply")
	f.inBox("rm draft; sed -i s/v1/5/ long; sed -i s/v1/v2/ a")
	want.Equal(t, f.review().notes, "The box has dropped changes to draft and long that you have applied. The next apply reverts them.")
	f.must("apply")
	want.Equal(t, f.review().notes, "")
}

func TestReviewStartsFromAnAppliedVersionOnceItIsCommitted(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo v1 >>a; echo v1 >>b")
	f.must("apply")
	f.onHost("save mine")
	f.inBox("sed -i s/v1/v2/ a; git stash -q -- b; echo other >>b")
	want.Equal(t, f.review().changes, "a: -v1 +v2 b: +other")
	f.refuses("finish", "would conflict in b")
}

func TestUnpublishedCountsTheUsersOwnCommits(t *testing.T) {
	t.Parallel()
	f := start(t, withRemote+"work one; work two; work three", "git reset -q --hard HEAD~; work agent")
	want.OK(t, f.with(func(ctx context.Context, result *Result) error {
		count, err := result.Repos[0].Unpublished(ctx)
		want.Equal(t, count, 2)
		return err
	}))
}

func TestLogListsWhatTheHostLacks(t *testing.T) {
	t.Parallel()
	f := start(t, withRemote, "git switch -qc own; work merged; work picked; work new")
	want.OK(t, f.land())
	f.onHost("git merge -q agentbox/x~2;" + teammate + "git pull -q --no-rebase --no-edit; git cherry-pick agentbox/x~")
	f.inBox("git pull -q --no-rebase --no-edit $host/../origin main; git commit -q --amend -m pulled")
	want.OK(t, f.land())
	subjects := func(sinceStart bool) (all []string) {
		commits, err := Log(t.Context(), f.record.Repos[0], sinceStart)
		want.OK(t, err)
		for _, commit := range commits {
			all = append(all, commit.Subject)
		}
		return all
	}
	want.Equal(t, subjects(false), []string{"pulled", "new"})
	want.Equal(t, len(subjects(true)), 5)
}

func TestAReviewStoresNothing(t *testing.T) {
	t.Parallel()
	f := start(t, "echo mine >notes", "head -c 1m /dev/urandom >data; echo agent >>notes")
	const stored = "find .git ../state -type f | sort"
	before := f.onHost(stored) + f.inBox(stored)
	want.OK(t, f.land())
	result, err := Fetch(t.Context(), f.fetcher, f.record, f.dir(), false)
	want.OK(t, err)
	_, err = result.Review(t.Context(), false)
	want.OK(t, errors.Join(err, result.Close()))
	want.Equal(t, f.onHost(stored)+f.inBox(stored), before)
	want.Equal(t, f.fetcher.Received, 0)

	f.fetcher.Quota = 100 << 10
	f.refuses("apply", "quota", "data (1 MiB)")
}

func TestAStoredResultNeedsNoBox(t *testing.T) {
	t.Parallel()
	f := start(t, "echo mine >notes", "work new; echo agent >>a; echo notes >>.gitignore")
	_, err := Open(t.Context(), f.record, f.dir())
	want.Equal(t, errors.Is(err, ErrNoSnapshot), true)
	want.OK(t, f.with(func(_ context.Context, result *Result) error { return result.Store() }))
	f.inBox("rm -rf .git *")
	f.onHost("git reflog expire --expire=now --all; git gc -q --prune=now")

	result, err := Open(t.Context(), f.record, f.dir())
	want.OK(t, err)
	defer result.Close()
	_, err = f.writer.Apply(t.Context(), result)
	want.OK(t, err)
	f.expect("cat a new.txt notes", "one agent new mine")
}

func TestStateChangesWithHeadOrFiles(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo agent >>a")
	var seen string
	want.OK(t, f.with(func(ctx context.Context, result *Result) (err error) {
		seen, err = result.State(ctx)
		return err
	}))
	expect := func(state string) error {
		return f.with(func(ctx context.Context, result *Result) error { return result.CheckState(ctx, state) })
	}
	f.inBox("git add a; echo ignored >x.log")
	want.OK(t, expect(seen))
	want.Says(t, expect(Unseen), "not been shown")
	f.inBox("echo more >>b")
	want.Says(t, expect(seen), "changed since you looked")
	f.inBox("git checkout -q b; save")
	want.Says(t, expect(seen), "changed since you looked")
	want.OK(t, expect(""))
}

func TestHugeTreesAreRefused(t *testing.T) {
	t.Parallel()
	f := start(t, "", `id=$(git hash-object -w a); entry="100644 blob"
		for level in 1 2 3; do id=$(for i in $(seq 150); do printf '%s %s\t%s\n' "$entry" $id $i; done | git mktree); entry="040000 tree"; done
		git branch huge $(git commit-tree -m huge -p HEAD $id)`)
	want.OK(t, f.land())
	_, err := git.DiffTrees(t.Context(), f.record.Repos[0].Git(), "HEAD", "refs/agentbox/x/heads/huge")
	want.Says(t, err, "about two million")
}
