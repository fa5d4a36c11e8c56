package work

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

// This file has the quick cases. The other test files of this package have the rest, behind the tag e2e.

// status lists the changed files, and any whose index entry has stale stat data.
const status = "git status --short; git diff-files --name-only; "

// outcome is a command on a box, and what a script then prints on the host, or else why it is refused.
type outcome struct{ before, inBox, onHost, script, prints, refusal string }

// check also undoes the command.
func (o outcome) check(t *testing.T, command string) {
	t.Parallel()
	f := start(t, o.before, o.inBox)
	f.onHost(o.onHost)
	if o.refusal != "" {
		f.refuses(command, o.refusal)
		return
	}
	before := f.state()
	f.must(command)
	f.expect(o.script, o.prints)
	if f.state() != before {
		f.onHost("git for-each-ref --format='delete %(refname)' refs/agentbox refs/heads/agentbox | git update-ref --stdin; git reflog expire --expire=now --all; git gc -q --prune=now")
		f.must("undo")
		f.expectState(before)
		f.onHost("git fsck --no-dangling")
	}
}

func TestApplyPlansAndConflicts(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]outcome{
		"edits on both sides":           {before: "sed -i 1s/.*/mine/ long", inBox: "sed -i 10s/.*/agent/ long", onHost: "sed -i 20s/.*/later/ long", script: "grep -v '^[0-9]' long", prints: "mine agent later"},
		"a conflict":                    {inBox: "echo agent >>a; echo new >new", onHost: "echo mine >>a", refusal: "conflicts with yours in a"},
		"an ignored file of the user's": {before: "echo mine >x.log", inBox: "echo agent >x.log; git add -f x.log", refusal: "conflicts with yours in x.log"},
		"thrown away":                   {before: "echo mine >>a; echo mine >notes; rm b", inBox: "git checkout -q .; git clean -fq", script: "cat a notes; ls", prints: "one mine mine a long notes src"},
		"a link in the way":             {inBox: "mkdir out; echo x >out/x", onHost: "ln -s .. out", refusal: "out/x cannot be written"},
	} {
		t.Run(name, func(t *testing.T) { o.check(t, "apply") })
	}
}

func TestMergePlansAndConflicts(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]outcome{
		"commits on both sides": {inBox: "work new", onHost: "work host", script: status + "git log -1 --format=%s", prints: "Merge branch 'agentbox/x'"},
		"the user's work, committed": {before: "echo staged >>a; git add a; echo unstaged >a; echo mine >notes; echo soon >added; git add -N added", inBox: "echo agent >>a; save",
			script: status + "cat a", prints: "unstaged agent"},
		"an edit in the way":         {inBox: "echo agent >>a; save", onHost: "echo mine >>a", refusal: "work on a is in the way"},
		"an ignored file in the way": {inBox: "echo agent >x.log; git add -f x.log; save", onHost: "echo mine >x.log", refusal: "would overwrite x.log"},
	} {
		t.Run(name, func(t *testing.T) { o.check(t, "merge") })
	}
}

// reviewCase is four scripts, which run in this order, and the review that follows them.
type reviewCase struct {
	before, inBox, onHost, inBoxAgain string
	shown
}

func (c reviewCase) check(t *testing.T) {
	t.Parallel()
	f := start(t, c.before, c.inBox)
	want.OK(t, f.land())
	f.onHost(c.onHost)
	f.inBox(c.inBoxAgain)
	got := f.review()
	if !strings.Contains(got.notes, c.notes) || c.notes == "" && got.notes != "" {
		t.Errorf("the notes are %q, want %q", got.notes, c.notes)
	}
	got.notes = c.notes
	want.Equal(t, got, c.shown)
}

func TestReviewSeparatesTheUsersWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]reviewCase{
		"a branch of the agent's":      {inBox: "git switch -qc own; work new; echo more >>a", shown: shown{changes: "a: +more new.txt: +new"}},
		"the user's work, uncommitted": {before: "echo mine >>a; echo mine >notes", inBox: "echo agent >>a", shown: shown{changes: "a: +agent"}},
		"the user's work, committed": {before: "echo mine >>a; echo private >notes", inBox: "echo agent >>a; save",
			shown: shown{changes: "a: +agent", teleported: "a: +mine notes: +private"}},
		"the same lines":             {before: "echo mine >>a", inBox: "sed -i s/mine/ours/ a", shown: shown{changes: "a: -mine +ours", notes: "same lines as you in a"}},
		"thrown away":                {before: "echo mine >>a; echo mine >notes", inBox: "git checkout -q .; git clean -fq", shown: shown{notes: "thrown away your uncommitted work on a and notes"}},
		"committed, and then hidden": {inBox: "echo backdoor >>a; work extra; save; git checkout -q HEAD~2 a; rm extra.txt", shown: shown{committed: "a: +backdoor extra.txt: +extra"}},
	} {
		t.Run(name, c.check)
	}
}

func TestUndoNamesWhatStaysStaged(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo agent | tee -a a >>b")
	f.must("apply")
	f.onHost("git add a")
	want.OK(t, f.writer.Undo(t.Context(), f.host.Path, UndoOptions{Confirm: func(u UndoPlan) (bool, error) {
		want.Equal(t, u.Staged, []string{"a"})
		return true, nil
	}}))
	f.expect("git status --short", "MM a")
}

func TestApplyReadsWhatTheFirstReleaseHadApplied(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo v2 >a")
	f.onHost("echo v1 >a; git add a; git update-ref refs/agentbox/x/synced $(git commit-tree -m synced $(git write-tree)); git reset -q")
	f.must("apply")
	f.expect("cat a", "v2")
}
