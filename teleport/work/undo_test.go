//go:build e2e

package work

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/teleport/work/journal"
)

func TestUndoKeepsLaterEdits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, since, prints, refusal string }{
		"other lines":      {"apply", "sed -i 20s/.*/later/ long; echo later >>b", "mine later M b M long", ""},
		"staged lines":     {"merge", "sed -i 20s/.*/later/ long; git add long", "mine later MM long", ""},
		"the same line":    {"apply", "sed -i s/agent/later/ long", "", "you have changed long since"},
		"the new file":     {"apply", "echo later >>new.txt", "", "you have changed new.txt since"},
		"an old name":      {"apply", "mkdir a; echo later >a/x", "", "you have changed a/x since"},
		"a commit":         {"merge", "work later", "", "main has moved since"},
		"another branch":   {"merge", "git switch -qc other", "", "Switch back to main"},
		"undone by hand":   {"apply", "rm new.txt; git checkout -q a", "mine M long", ""},
		"a file to review": {"checkout", "echo later >../review/x.log", "", "you have changed x.log since"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, "sed -i 1s/.*/mine/ long", "sed -i 10s/.*/agent/ long; rm a; echo new >new.txt; save")
			f.must(c.command)
			f.onHost(c.since)
			if c.refusal != "" {
				f.refuses("undo", c.refusal)
				return
			}
			f.must("undo")
			f.expect("grep -v '^[0-9]' long; git status --short", c.prints)
			f.refuses("undo", "nothing to undo")
		})
	}
}

func TestUndoGoesBackOneWriteAtATime(t *testing.T) {
	t.Parallel()
	f := start(t, "echo mine >a", "echo first >a")
	before := f.state()
	f.must("apply")
	f.inBox("echo second >a; save")
	f.must("merge", "apply", "undo")
	f.expect("cat a", "first")

	old, err := journal.OldWrites(f.writer.Store, f.host.Path, time.Now().Add(-time.Hour))
	want.OK(t, err)
	want.Equal(t, len(old), 0)
	f.must("undo")
	f.expectState(before)

	f.must("apply")
	old, err = journal.OldWrites(f.writer.Store, f.host.Path, time.Now())
	want.OK(t, err)
	want.Equal(t, old[0].Command, "apply")
	want.OK(t, old[0].Remove())
	f.refuses("undo", "nothing to undo")
}

func TestUndoSkipsAWriteThatHasToStay(t *testing.T) {
	t.Parallel()
	f := start(t, "", "echo agent >a")
	f.onHost("echo precious >a")
	f.must("force")
	f.inBox("work new")
	f.must("merge")
	f.onHost("work later")
	f.refuses("undo", "main has moved since", "`agentbox undo --skip 1` skips it, and undoes the download")
	_, err := f.undo(2)
	want.Says(t, err, "only 2 changes")
	_, err = f.undo(1)
	want.OK(t, err)
	f.expect("cat a new.txt later.txt", "precious new later")

	f.onHost("git reset -q --keep HEAD~")
	f.must("undo")
	f.expect("cat a; ls", "precious a b long src")
}

func TestUndoCountsTheCommitsThatWerePushed(t *testing.T) {
	t.Parallel()
	f := start(t, withRemote, "work one; work two; work three")
	for _, c := range []struct {
		push   string
		pushed int
	}{{"", 0}, {"git push -q origin HEAD~:main", 2}} {
		f.must("merge")
		f.onHost(c.push)
		undone, err := f.undo(0)
		want.OK(t, err)
		want.Equal(t, undone.Pushed, c.pushed)
	}
}

func TestCheckout(t *testing.T) {
	t.Parallel()
	f := start(t, addSubmodule, "(cd lib; work inner); work first; save")
	const review = "cd ../review; git branch --show-current; git status --short; ls *.txt lib/*.txt"
	f.must("checkout")
	f.expect(review, "agentbox/x first.txt lib/inner.txt")

	f.inBox("git switch -qc own HEAD~2; work second; echo agent >x.log; git add -f x.log; save")
	f.onHost("echo mine >../review/x.log")
	f.refuses("checkout", "would overwrite", "x.log")
	f.onHost("rm ../review/x.log")
	f.must("checkout")
	f.expect(review, "agentbox/x lib/inner.txt second.txt")

	f.must("undo")
	f.expect(review, "agentbox/x first.txt lib/inner.txt")
	f.must("undo")
	f.expect("git worktree list | wc -l; git -C lib worktree list | wc -l; ls ..", "1 1 app lib state")

	// The visible branch does not follow a HEAD that has left it.
	f.must("checkout")
	f.expect(review, "lib/inner.txt second.txt")
	f.onHost("cd ../review; work mine")
	f.inBox("work third")
	f.refuses("checkout", "has commits that the box does not")
}

// busyWrite has each kind of change, in two repositories.
func busyWrite(t *testing.T) *fixture {
	return start(t, addSubmodule+"echo staged >>a; git add a; echo unstaged >>a; chmod 750 src; mkdir empty",
		"echo agent >>a; rm -r b src; echo file >src; mkdir -p b/c; ln -s x b/c/link; mkdir empty; echo x >empty/x; (cd lib; work inner); save")
}

func TestAFailureAtAnyPointChangesNothing(t *testing.T) {
	t.Parallel()
	f := busyWrite(t)
	before := f.state()
	for point := 0; ; point++ {
		if err := f.failAt(point, "merge"); err == nil {
			want.Equal(t, point > 20, true)
			return
		}
		f.expectState(before)
	}
}

func TestAKillAtAnyPointIsRolledBack(t *testing.T) {
	t.Parallel()
	// A merge has every step, so the others are killed at only some points.
	for command, stride := range map[string]int{"merge": 1, "apply": 4, "undo": 3, "checkout": 5} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := busyWrite(t)
			again := "undo"
			if command == "undo" {
				again = "merge"
				f.must("merge")
			}
			state := func() string { return f.state() + f.onHost("git worktree list; ls ..") }
			before := state()
			f.must(command)
			after := state()
			f.must(again)
			for point := 0; ; point += stride {
				killed, err := f.killAt(point, command)
				want.OK(t, err)
				if !killed {
					want.Equal(t, point > 20, true)
					return
				}
				// The recovery is killed too, and the user's `git clean` deletes the staging folder.
				_, err = f.killAt(point%7, "recover")
				want.OK(t, err)
				if point%2 == 0 {
					f.onHost("rm -rf .agentbox-*")
				}
				f.recover()
				if state() == after {
					f.must(again)
				}
				if now := state(); now != before {
					t.Fatalf("after a kill at point %d, the checkout was\n%s\nand is\n%s", point, before, now)
				}
			}
		})
	}
}

func TestRecoveryKeepsEditsMadeSinceTheKill(t *testing.T) {
	t.Parallel()
	f := start(t, "echo mine >>a; echo mine >>b", "echo agent | tee -a a b src/c >new; echo agent >>long")
	for point := 0; !strings.Contains(f.onHost("cat new 2>&1 || true"), "agent"); point++ {
		f.recover()
		_, err := f.killAt(point, "apply")
		want.OK(t, err)
	}
	f.onHost("echo later >>a; echo later >b; echo later >>new; echo later >other")
	f.recover()
	f.expect("cat a b new other src/c; git status --short", "one mine later later agent later later code M a M b ?? new ?? other")
	f.expect("cat ../state/recovered/*/0/before/b", "two mine")
	want.Says(t, fmt.Errorf("%q", f.notices), "You have edited b since")
}

func TestACheckoutWhoseFolderWasDeleted(t *testing.T) {
	t.Parallel()
	f := start(t, "", "work new")
	f.must("checkout")
	f.onHost("rm -r ../review")
	f.must("checkout")
	f.expect("cat ../review/new.txt; rm -r ../review", "new")
	f.must("undo")
	f.expect("git worktree list | wc -l", "1")
}
