//go:build e2e

package work

import (
	"context"
	"errors"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestCommitHasTheAgentsChangesOnly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, inBox, committed, left string }{
		"other files":       {"echo mine >>a; echo mine >notes; git add a", "echo agent >>b; echo agent >new", "b: +agent new: +agent", "M  a\n?? notes"},
		"other lines":       {"sed -i 1s/.*/mine/ long", "sed -i 20s/.*/agent/ long", "long: -20 +agent", " M long"},
		"the next line":     {"sed -i 1s/.*/mine/ long", "sed -i 2s/.*/agent/ long", "long: -2 +agent", " M long"},
		"appended after":    {"echo mine >>a", "echo agent >>a", "a: +agent", " M a"},
		"the same line":     {"sed -i '1s/.*/mine/; 9s/.*/private/' long", "sed -i s/mine/ours/ long", "long: -1 +ours", " M long"},
		"a deletion":        {"rm b; sed -i 5d long", "sed -i s/^20$/agent/ long", "long: -20 +agent", " D b\n M long"},
		"the user's mode":   {"chmod +x a", "echo agent >>a", "a: +agent", " M a"},
		"a binary file":     {`printf 'mine\0' >a`, "echo agent >>b", "b: +agent", " M a"},
		"moved":             {"sed -i 1s/.*/mine/ long; echo mine >notes", "git mv long moved; mv notes kept", "kept: +mine moved:", " M moved"},
		"staged by git add": {"echo mine >notes", "echo agent >>a; git add -A", "a: +agent", "A  notes"},
		"untracked":         {"", "git rm -q --cached b; echo b >>.gitignore", ".gitignore: +b b: -two", ""},
		"a folder for it":   {"rm b", "mkdir b; echo agent >b/c", "b: -two b/c: +agent", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, c.before, c.inBox)
			const files = "find . -name .git -prune -o -type f -print | sort | xargs sha1sum"
			before := f.inBox(files)
			f.must("commit")
			want.Equal(t, changedLines(f.inBox("git show --format= -M")), c.committed)
			want.Equal(t, f.inBox("git status --short"), c.left)
			want.Equal(t, f.inBox(files), before)
			want.Equal(t, f.inBox("git log -1 --format='%s, %an'"), "By agentbox, Test User")
		})
	}
}

func TestLaterCommitsLeaveTheUsersLinesOutToo(t *testing.T) {
	t.Parallel()
	f := start(t, "echo mine >>a", "echo first >>a")
	f.must("commit")
	f.inBox("echo second >>a")
	f.must("commit", "commit")
	want.Equal(t, f.inBox("git show HEAD:a; git rev-list --count HEAD"), "one\nfirst\nsecond\n3")
	want.Equal(t, f.review(), shown{changes: "a: +first +second"})
	f.must("merge")
	f.expect("git show HEAD:a; echo; cat a", "one first second one mine first second")
	want.Equal(t, f.review(), shown{})
	f.inBox("echo third >>a")
	want.Equal(t, f.review(), shown{changes: "a: +third"})
	f.must("finish")
	f.expect("git show HEAD:a; echo; cat a", "one first second third one mine first second third")
}

func TestCommitConcludesAResolvedConflict(t *testing.T) {
	t.Parallel()
	for name, pull := range map[string]string{"merge": "--no-rebase", "rebase": "--rebase --autostash"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, "echo mine >>b", "echo box >a; git commit -qm box a")
			f.onHost("echo host >a; git commit -qm host a")
			f.refuses("merge", "would conflict in a")
			f.inBox("git pull -q " + pull + " $host main || true")
			f.refuses("finish", "not resolved its conflicts in a")
			f.inBox("echo both >a")
			f.must("finish")
			f.expect("git show HEAD:a HEAD:b; git status --short", "both two M b")
			want.Equal(t, f.inBox("git status --short --branch; ls .git | grep -E 'MERGE_HEAD|rebase' || true"), "## agentbox/x\n M b")
		})
	}
}

func TestHalfARebaseIsNotMerged(t *testing.T) {
	t.Parallel()
	f := start(t, "", "work first; work second; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2")
	f.refuses("merge", "middle of a rebase")
	f.refuses("finish", "middle of a rebase")
	f.refuses("apply", "middle of a rebase")
}

func TestARebaseStoppedOnItsLastCommitIsNotMerged(t *testing.T) {
	t.Parallel()
	f := start(t, "", "git branch other; work first; echo box >a; save; git switch -q other; echo other >a; save; git switch -q -; git rebase -q other || true")
	f.refuses("merge", "middle of a rebase")
	f.refuses("apply", "not resolved its conflicts in a")
	f.inBox("echo both >a")
	f.refuses("merge", "middle of a rebase")
	f.must("finish")
	f.expect("cat a first.txt; git status --short", "both first")
}

func TestAMoveOfTheUsersNewFileArrivesWhole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ staging, onHost, prints string }{
		"untracked":    {"", "", "a b kept long src 21"},
		"staged":       {"git add notes", "", "a b kept long src 21"},
		"edited since": {"", "echo later >>notes", "?? notes a b kept long notes src 21"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, "seq 20 >notes;"+c.staging, "mv notes kept; echo agent >>kept")
			f.onHost(c.onHost)
			before := f.state()
			f.must("finish")
			f.expect("git status --short; ls; wc -l <kept", c.prints)
			f.must("undo")
			f.expectState(before)
		})
	}
}

func TestCommitIsOfTheFilesThatWereShown(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo shown >>a")
	want.OK(t, f.with(func(ctx context.Context, result *Result) error {
		f.inBox("echo later >>a")
		_, err := result.Commit(ctx, f.fetcher.Client, "Shown")
		return errors.Join(err, f.land(), result.VerifyLanded(ctx))
	}))
	want.Equal(t, f.inBox("git show HEAD:a"), "one\nshown")

	want.Says(t, f.with(func(ctx context.Context, result *Result) error {
		f.inBox("work racing")
		_, err := result.Commit(ctx, f.fetcher.Client, "Too late")
		return err
	}), "moved on")
}

func TestAConflictGoesBackToABoxWithTheUsersWork(t *testing.T) {
	t.Parallel()
	f := start(t, "sed -i 1s/.*/mine/ long; echo staged >>b; git add b; echo private >notes; echo since >later", "echo box >a")
	f.onHost("echo host >a; git add a later; git commit -qm host a later; sed -i 30s/.*/host/ long; git stash -q; sed -i 15s/.*/host/ long; git commit -qm long long; git stash pop -q --index")
	f.refuses("finish", "would conflict in a")
	want.OK(t, f.with(func(ctx context.Context, result *Result) error {
		stashed, err := result.Repos[0].SendHead(ctx, f.fetcher.Client)
		want.Equal(t, stashed, true)
		return err
	}))
	f.inBox("git merge refs/host/HEAD || echo both >a; save resolve")
	want.Equal(t, f.review(), shown{changes: "a: -host +both"})
	f.must("merge")
	f.expect("git show HEAD:a; git status --short; cat notes; head -1 long", "both M b M long ?? notes private mine")
}

func TestCommitPointsAtTheSubmodulesCommit(t *testing.T) {
	t.Parallel()
	f := start(t, addSubmodule, "echo agent >>lib/a")
	want.Equal(t, f.review(), shown{changes: "lib/a: +agent"})
	before := f.state()
	f.must("finish")
	f.expect("git status --short; cat lib/a; git diff --name-only HEAD~", "one agent lib")
	f.must("undo")
	f.expectState(before)
}

func TestCommitRefusesThePlainTextOfAnEncryptedFile(t *testing.T) {
	t.Parallel()
	// The box has no such filter.
	f := start(t, "", "echo password >a.rot; echo agent >>a")
	f.onHost(`git config filter.rot.clean "sed 's/^/sealed /'"; git config filter.rot.smudge "sed 's/^sealed //'"; git config diff.rot.textconv cat
		echo '*.rot filter=rot diff=rot' >.git/info/attributes`)
	f.refuses("commit", "a.rot as plain text")
	f.inBox("echo sealed password >a.rot")
	f.must("commit")
}

func TestEveryEncryptedFileIsFoundHoweverManyAReviewShows(t *testing.T) {
	t.Parallel()
	f := start(t, "", "for n in $(seq 501); do echo $n >$n.rot; done")
	f.onHost(`git config filter.rot.clean cat; git config diff.rot.textconv cat; echo '*.rot filter=rot diff=rot' >.git/info/attributes`)
	want.OK(t, f.with(func(ctx context.Context, result *Result) error {
		r := result.Repos[0]
		encrypted, err := treeDiff{r, r.Head, r.Work}.encryptedFiles(ctx, nil)
		want.Equal(t, len(encrypted), maxShownPlain+1)
		return err
	}))
}
