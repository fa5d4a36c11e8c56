//go:build e2e

package work

import (
	"context"
	"strings"
	"sync"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const addSubmodule = "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; save lib\n"

func TestApply(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]outcome{
		"every kind of file": {before: "chmod 640 a; chmod 700 src", inBox: `chmod +x a; rm -r b src; echo file >src; mkdir -p b/c; ln -s ../../a b/c/link; echo x >$'odd\n\xff"'`,
			script: "stat -c %a a; cat src b/c/link odd*; git diff --cached", prints: "750 file one x"},
		"a file that was moved here":          {inBox: "echo agent >>long", onHost: "git mv long moved; save", refusal: "edited long, which your checkout lacks"},
		"a submodule that is not checked out": {before: addSubmodule, inBox: "echo agent >lib/new", onHost: "git submodule -q deinit lib", refusal: "git submodule update --init"},
		"ignored by the agent":                {before: "echo mine >notes", inBox: "echo notes >>.gitignore", script: "cat notes", prints: "mine"},
		"untracked by the agent":              {inBox: "git rm -q --cached b; echo b >>.gitignore; save", script: "cat b", prints: "two"},
		"stashed":                             {before: "echo mine >>a; echo mine >notes", inBox: "git stash -qu; echo agent >>b", script: "cat a notes b", prints: "one mine mine two agent"},
		"stashed, and the same place":         {before: "echo mine >>a", inBox: "git stash -q; echo agent >>a", refusal: "conflicts with yours in a"},
		"thrown away, and edited":             {before: "sed -i 1s/.*/mine/ long", inBox: "git checkout -q .; sed -i 9s/.*/agent/ long", script: "grep -v '^[0-9]' long", prints: "mine agent"},
		"deleted with the user's lines":       {before: "echo mine >>b", inBox: "git rm -qf b", script: "cat b", prints: "two mine"},
		"moved with the user's lines":         {before: "sed -i 1s/.*/mine/ long; seq 9 >notes", inBox: "mv long moved; mv notes kept", script: "head -1 moved; ls", prints: "mine a b kept moved src"},
		"discarded here since":                {before: "echo mine >>a; echo mine >notes", inBox: "echo agent >>a; save", onHost: "git checkout -q a; rm notes", script: "cat a; ls", prints: "one agent a b long src"},
		"an ignored file in a folder":         {before: "echo mine >src/x.log", inBox: "rm -r src; echo file >src", refusal: "src/x.log is in its way"},
		"a file in an owner-only folder":      {inBox: "mkdir -m 700 keys; echo key >keys/key; chmod 644 keys/key", script: "stat -c %a keys/key", prints: "600"},
		"an owner-only file":                  {inBox: "echo key >key; chmod 600 key; echo open >open; chmod 644 open", script: "stat -c %a key; find open -perm /044", prints: "600 open"},
		"line endings":                        {before: `echo '* text eol=crlf' >.gitattributes; save; rm a; git checkout -q a`, inBox: `printf 'agent\r\n' >>a`, script: "cat -v a", prints: "one^M agent^M"},
		"a folder that the user replaced":     {before: "rm -r src; echo mine >src", inBox: "rm src; git checkout -q .; echo agent >>a", script: "cat src a", prints: "mine one agent"},
		"a submodule too":                     {before: addSubmodule, inBox: "echo agent | tee -a a >>lib/a", script: "cat a lib/a", prints: "one agent one agent"},
		"a conflict in a submodule":           {before: addSubmodule, inBox: "echo agent | tee -a a >>lib/a", onHost: "echo mine >>lib/a", refusal: "conflicts with yours in lib/a"},
		"on another branch":                   {before: "git switch -qc other; work unreviewed", inBox: "work new", onHost: "git switch -q main", script: "ls *.txt", prints: "new.txt"},
	} {
		t.Run(name, func(t *testing.T) { o.check(t, "apply") })
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]outcome{
		"a branch of the agent's": {inBox: "git switch -qc own; work new; git rm -q src/c; save", script: status + "ls; git log -1 --format=%s", prints: "a b long new.txt save"},
		"a detached HEAD":         {inBox: "work new", onHost: "git switch -q --detach", script: "git branch --contains HEAD --format='%(refname)' main; cat new.txt", prints: "new"},
		"the user's work, left out": {before: "sed -i 1s/.*/mine/ long; git add long; sed -i 30s/.*/later/ long", inBox: "git stash -q; sed -i 9s/.*/agent/ long; save; git stash pop -q",
			script: "git status --short; git show HEAD:long :long | grep -v '^[0-9]'; grep -v '^[0-9]' long", prints: "MM long agent mine agent mine agent later"},
		"an edit made since":                                  {before: "echo mine >>long", inBox: "echo agent >>long; save", onHost: "sed -i 1s/.*/later/ long", script: "git diff -U0 | tail -2; tail -2 long", prints: "-1 +later mine agent"},
		"a staged edit in the way":                            {inBox: "echo agent >>a; save", onHost: "echo mine >>a; git add a; git show HEAD:a >a", refusal: "work on a is in the way"},
		"a staged file in the way":                            {inBox: "echo agent >new; save", onHost: "mkdir new; echo mine >new/x; git add new; rm -r new", refusal: "work on new/x is in the way"},
		"untracked by the agent":                              {before: "echo mine >>b", inBox: "git rm -q --cached a b; printf 'a\nb\n' >>.gitignore; save", script: status + "cat a b; git ls-files a b", prints: "one two mine"},
		"thrown away":                                         {before: "sed -i 1s/.*/mine/ long", inBox: "git checkout -q .; sed -i 9s/.*/agent/ long; save", script: "grep -v '^[0-9]' long", prints: "mine agent"},
		"deleted with the user's":                             {before: "echo mine >>b", inBox: "git rm -qf b; save", script: status + "cat b", prints: "?? b two mine"},
		"moved with the user's lines":                         {before: "sed -i 1s/.*/mine/ long", inBox: "git mv long moved; git commit -qm move", script: status + "ls; head -1 moved", prints: "M moved moved a b moved src mine"},
		"a sparse checkout":                                   {inBox: "echo agent >>src/c; save", onHost: "git sparse-checkout set other", script: status + "ls; git ls-files -v src", prints: "a b long S src/c"},
		"a new submodule":                                     {inBox: "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib; mkdir lib", script: status + "ls", prints: "a b lib long src"},
		"a conflict beside a submodule":                       {before: addSubmodule, inBox: "(cd lib; work inner); echo agent >a; save", onHost: "echo mine >a; save", refusal: "would conflict in a"},
		"on another branch":                                   {before: "git switch -qc other; work unreviewed", inBox: "work new", onHost: "git switch -q main", refusal: "started from 1 commit that main lacks"},
		"the user's work, committed here and taken out there": {before: "echo mine >>a; echo mine >notes", inBox: "save; git revert --no-edit HEAD; work new", onHost: "save mine", script: status + "cat a notes new.txt", prints: "one mine mine new"},
		"a submodule that is not checked out":                 {before: addSubmodule, inBox: "(cd lib; work inner); save", onHost: "git submodule -q deinit lib", refusal: "git submodule update --init"},
		"from an older commit, at the same place":             {before: "echo mine >>a; GIT_AUTHOR_DATE=2020-01-01T00:00 save", inBox: "git switch -qc own HEAD~; echo agent >>a; save", refusal: "would conflict in a"},
		"from an older commit, and moved":                     {before: "sed -i 1s/.*/mine/ long; save", inBox: "git switch -qc own HEAD~; git mv long moved; save", script: status + "head -1 moved", prints: "mine"},
		"the start amended":                                   {before: "echo mine >>a; GIT_AUTHOR_DATE=2020-01-01T00:00 save", inBox: "sed -i s/mine/agent/ a; git commit -qa --amend -m better", script: status + "cat a", prints: "one agent"},
		"a binary file and a mode, squashed and taken back": {inBox: `printf 'a\0b' >bin; chmod +x a; save; (cd $host; git fetch -q $OLDPWD HEAD; git merge -q --squash FETCH_HEAD; save squashed); rm bin; chmod -x a; save`,
			script: status + "ls; find a -perm /111", prints: "a b long src"},
		"a rebase under way": {inBox: "work new", onHost: "work host; git rebase -q --exec false HEAD~ || true", refusal: "in progress"},
		"git at work":        {inBox: "work new", onHost: "touch .git/index.lock", refusal: "another git command"},
		"a locked branch":    {before: addSubmodule, inBox: "(cd lib; work inner); work new; save", onHost: "touch .git/refs/heads/main.lock", refusal: "nothing was changed"},
	} {
		t.Run(name, func(t *testing.T) { o.check(t, "merge") })
	}
}

func TestMergeAfterAnEarlierVersionWasCommittedHere(t *testing.T) {
	t.Parallel()
	const v1 = "sed -i '5s/.*/v1/; 20s/.*/extra/' long; echo v1 >new;"
	const v2 = "sed -i s/v1/v2/ long new;"
	for name, c := range map[string]struct{ inBox, command, onHost, again, prints string }{
		"applied":                        {v1 + "save", "apply", "save mine", v2 + "save", "v2 extra v2"},
		"applied, uncommitted":           {v1, "apply", "sed -i 28s/.*/mine/ long; save mine", v2 + "save", "v2 extra mine v2"},
		"merged, then amended":           {v1 + "save", "merge", "", v2 + "sed -i s/extra/20/ long; git commit -qa --amend -m v2", "v2 extra v2"},
		"applied, and taken back":        {v1 + "save", "apply", "save mine", "sed -i s/extra/20/ long; save", "v1 v1"},
		"squashed, and gone on from":     {v1 + "save", "commit", "git merge -q --squash agentbox/x; save squashed", v2 + "sed -i s/extra/20/ long; save", "v2 v2"},
		"picked, and moved":              {v1 + "save", "commit", "work host; git cherry-pick agentbox/x; sed -i 28s/.*/mine/ long; save", "sed -i s/extra/20/ long; git mv long moved; save", "v1 mine v1"},
		"applied, and still uncommitted": {v1, "apply", "save mine", "git stash -qu; sed -i 9s/.*/own/ long; save; git stash pop -q", "v1 own extra v1"},
		"applied, and changed":           {v1 + "save", "apply", "sed -i s/v1/mine/ long; save mine", v2 + "save", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, "", c.inBox)
			f.must(c.command)
			f.onHost(c.onHost)
			f.inBox(c.again)
			if c.prints == "" {
				f.refuses("merge", "would conflict in long")
				return
			}
			f.must("merge")
			f.expect("git status --short; git fsck --no-dangling; cat long moved new 2>/dev/null | grep -v '^[0-9]'", c.prints)
		})
	}
}

func TestMergeInARepositoryWithNoCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ init, inBox, onHost, command, prints string }{
		"all committed":          {"git init -q", "echo agent >>a; save", "", "merge", "a b mine agent"},
		"SHA-256":                {"git init -q --object-format=sha256", "echo agent >>a; save", "", "merge", "a b mine agent"},
		"by agentbox":            {"git init -q", "echo agent >new", "", "finish", "new A b ?? a mine"},
		"a first commit on both": {"git init -q", "echo agent >new; git add new; git commit -qm new new", "save", "merge", "a b new mine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := rig.NewWorld(t).Home
			f := startIn(t, home, home.Mkdir("app"), c.init+"; echo mine >a; echo staged >b; git add b")
			f.inBox(c.inBox)
			f.onHost(c.onHost)
			before := f.state()
			f.must(c.command)
			f.expect("git ls-tree --name-only HEAD; git status --short; cat a", c.prints)
			f.must("undo")
			f.expectState(before)
		})
	}
}

func TestASecondApplyWritesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	f := start(t, "", "sed -i 5s/.*/v1/ long; echo v1 >new; echo draft >draft")
	f.must("apply")
	f.onHost("sed -i 20s/.*/mine/ long; echo reworked >new")
	f.inBox("sed -i s/v1/v2/ long; git stash -qu -- draft")
	f.must("apply")
	f.expect("grep -v '^[0-9]' long; cat new draft", "v2 mine reworked draft")
	f.must("undo", "apply")
	f.expect("grep -v '^[0-9]' long", "v2 mine")

	f.onHost("rm new")
	f.inBox("sed -i s/v2/v3/ long; save")
	f.must("merge")
	f.expect("grep -v '^[0-9]' long; git status --short", "v3 mine M long ?? draft")
}

func TestThrownAwayWorkIsDeletedOnlyIfTheUserAgrees(t *testing.T) {
	t.Parallel()
	f := start(t, "sed -i 1s/.*/mine/ long; echo mine >notes; echo mine >>b", "git checkout -q .; git clean -fq; sed -i 9s/.*/agent/ long; rm b")
	before := f.state()
	asked := f.answer(true, "")
	f.must("apply")
	want.Equal(t, *asked, []string{"The box has thrown away your uncommitted work on b, long and notes. Throw it away here too?"})
	f.expect("ls; grep -v '^[0-9]' long", "a long src agent")
	f.must("undo")
	f.expectState(before)

	f.writer.Ask = nil
	f.must("download")
	f.expectState(before)
	f.must("force")
	f.expect("ls; grep -v '^[0-9]' long", "a long src agent")
}

func TestAChangeWhileAQuestionIsOpenIsKept(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, meanwhile string }{
		"an edit":         {"download", "echo saved >>a"},
		"a new file":      {"download", "echo saved >new.txt"},
		"a mode":          {"download", "chmod 600 a"},
		"another HEAD":    {"download", "git commit -q --allow-empty -m moved"},
		"a staged change": {"merge", "echo saved >new.txt; git add new.txt; rm new.txt"},
		"a commit":        {"merge", "git commit -q --allow-empty -m moved"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, "echo mine >>b", "echo agent >>a; git rm -qf b; work new; save")
			var saved string
			f.writer.Ask = func(context.Context, string) (bool, error) {
				f.onHost(c.meanwhile)
				saved = f.state()
				return true, nil
			}
			want.Says(t, f.run(c.command), "nothing was changed")
			f.expectState(saved)
		})
	}
}

func TestConcurrentWritersAreSerialized(t *testing.T) {
	t.Parallel()
	f := start(t, "", "")
	var results []*Result
	for _, edit := range []string{"3s/.*/first/", "13s/.*/second/", "23s/.*/third/"} {
		f.inBox("git checkout -q .; sed -i " + edit + " long")
		result, err := Fetch(t.Context(), f.fetcher, f.record, f.dir()+edit[:2], true)
		want.OK(t, err)
		defer result.Close()
		results = append(results, result)
	}
	var writers sync.WaitGroup
	for _, result := range results {
		writers.Go(func() {
			if _, err := f.writer.Apply(t.Context(), result); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	f.expect("grep -v '^[0-9]' long", "first second third")
}

func TestMergeAsksBeforeItIncludesAnotherBranch(t *testing.T) {
	t.Parallel()
	f := start(t, "git switch -qc other; work unreviewed", "work new")
	f.onHost("git switch -q main")
	asked := f.answer(false, "")
	f.refuses("merge", "nothing was merged")
	want.Equal(t, strings.HasSuffix((*asked)[0], "Merge those into main too?"), true)
	f.answer(true, "")
	f.must("merge")
	f.expect("ls *.txt", "new.txt unreviewed.txt")
}

func TestAFolderWithoutGit(t *testing.T) {
	t.Parallel()
	home := rig.NewWorld(t).Home
	f := startIn(t, home, home.Mkdir("app"), "seq 9 >a; echo two >b")
	f.inBox("sed -i 1s/.*/agent/ a; rm b")
	f.onHost("echo mine >>a")
	before := f.state()
	want.Equal(t, f.review(), shown{changes: "a: -1 +agent b: -two"})
	f.must("apply")
	f.expect("ls; grep -v '^[0-9]' a", "a agent mine")
	f.must("undo")
	f.expectState(before)
}
