//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentbox/e2e/browser"
	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// wholeCheckout is HEAD, the index and every file. It takes no lock, and shows any that is left.
const wholeCheckout = `git rev-parse HEAD; git ls-files --stage | sha1sum; GIT_OPTIONAL_LOCKS=0 git status --porcelain=v2 -uall | sha1sum
	find . -name '*.lock' -o -name '.agentbox-*'; find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha1sum | sha1sum`

func TestReviewMergeAndUndoOnACloneOfThisProject(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		w.InstallAgents()
		w.ServeModel()
		source, err := filepath.Abs("..")
		want.OK(t, err)
		w.Home.Sh("git clone -q --no-local " + source + " app; cd app; git switch -qC main; git remote remove origin")
		app := w.Home.Sub("app")
		origin := w.ServeGitOverHTTP().Publish(app, "app")
		app.Sh("sed -i '1s/$/, edited/' README.md; echo '# staged' >>Makefile; git add Makefile; echo private >notes.txt")
		before := app.Sh(wholeCheckout)

		app.Agentbox("claude", "-y", "-n", "job", "--provider", w.Provider, "--", "-p", "@@sh git switch -c docs/notice; echo 'A new notice.' >NOTICE; "+
			"git add NOTICE README.md; git commit -m 'Add a notice' NOTICE README.md; echo 'Still a draft.' >DRAFT @@say The notice is in.")
		head := w.Box("job").Sh("git rev-parse HEAD")

		diff := app.TryAgentbox("diff")
		want.Equal(t, strings.Count(diff.OK(), "diff --git"), 2)
		expect(t, diff.Stdout, "+A new notice.", "+Still a draft.")
		expect(t, diff.Stderr, "which the box's commits contain: README.md.")

		merge := app.TryAgentbox("merge")
		expect(t, merge.OK(), "Merged 1 commit from agentbox/job into main", "your uncommitted work on README.md")
		expect(t, merge.Stderr, "not merged: DRAFT")
		want.Equal(t, app.Sh("git rev-parse HEAD; git status --short"), head+"\nM  Makefile\n?? notes.txt")

		app.Agentbox("undo", "-y")
		want.Equal(t, app.Sh(wholeCheckout), before)

		inBox := w.Box("job").Sh("git status --short --branch")
		app.Agentbox("destroy", "-y")
		app.Sh("git reflog expire --expire=now --all; git gc -q --prune=now")
		want.Equal(t, app.Agentbox("diff", "job"), diff.OK())
		expect(t, app.Agentbox("log", "job"), "Add a notice")
		app.Agentbox("restore", "job", "-y")
		want.Equal(t, w.Box("job").Sh("git status --short --branch"), inBox)
		expect(t, app.Agentbox("transcript", "job"), "The notice is in.")

		push := app.TryAgentbox("git", "push", "job")
		push.OK()
		expect(t, push.Stderr, "your own uncommitted work on README.md", "not pushed: DRAFT")
		origin.AwaitRef("agentbox/job", head)
		want.Equal(t, app.Sh(wholeCheckout), before)
	})
}

func TestASavedBoxIsMergedAppliedAndUndone(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("echo mine >>README.md")
	before := app.Sh(wholeCheckout)
	app.Create("x").Sh("echo committed >one; git add one; git commit -qm One; echo agent >>README.md; (umask 077; echo owner-only >key)")
	app.Agentbox("destroy", "-y")
	app.TryAgentbox("merge").Fails(1, "this project has no box")

	app.Agentbox("merge", "x")
	app.Agentbox("apply", "x")
	want.Equal(t, app.Sh("git log -1 --format=%s; cat key; tail -2 README.md"), "One\nowner-only\nmine\nagent")
	app.TryAgentbox("undo").Fails(1, "the apply of x", "pass -y")
	app.Agentbox("undo", "-y")
	app.Agentbox("undo", "-y")
	want.Equal(t, app.Sh(wholeCheckout), before)

	app.Agentbox("apply", "x")
	app.Agentbox("prune", "--saved", "--older-than", "0", "-y")
	app.TryAgentbox("undo", "-y").Fails(1, "nothing to undo")
}

func TestAKilledMergeIsRolledBackByTheNextCommand(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh("mkdir many; for i in $(seq 400); do echo $i >many/$i; done; git add many; git commit -qm many; echo mine >>README.md")
	app.Create("x").Sh("for f in many/* README.md; do echo agent >>$f; done; git commit -qam all")
	before := app.Sh(wholeCheckout)
	app.Agentbox("merge")
	after := app.Sh(wholeCheckout)
	app.Agentbox("undo", "-y")

	random := rand.New(rand.NewPCG(1, 4))
	rolledBack := 0
	for round, step := range []string{"journal.json", "began-lock", "began-remove", "began-place", "began-index", "began-refs", "began-remove", "began-index"} {
		merge := app.Command("agentbox", "merge")
		merge.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		want.OK(t, merge.Start())
		ended := make(chan error, 1)
		go func() { ended <- merge.Wait() }()
		for len(ended) == 0 {
			if reached, _ := filepath.Glob(w.Home.Join(".agentbox/writing/*/" + step)); len(reached) > 0 {
				time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
				// The git process that it started is killed with it, or keeps running. It may already have exited.
				_ = syscall.Kill(merge.Process.Pid*(1-round%2*2), syscall.SIGKILL)
				break
			}
		}
		<-ended
		if strings.Contains(app.TryAgentbox("ls").Stderr, "has been rolled back") {
			rolledBack++
		} else {
			want.Equal(t, app.Sh(wholeCheckout), after)
			app.Agentbox("undo", "-y")
		}
		want.Equal(t, app.Sh(wholeCheckout), before)
	}
	if rolledBack == 0 {
		t.Error("no kill came in time")
	}
}

func TestDownloadApplyUndoAndMergeAskFirst(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh("git switch -qc other; git commit -q --allow-empty -m unreviewed; echo mine >>README.md; echo draft >draft.txt")
	app.Create("x").Sh("echo agent >>README.md; git commit -qam Agent; rm draft.txt")
	user := openTerminal(t, w, app)

	user.run("agentbox diff")
	user.Await("== Your own uncommitted work, which the box's commits contain ==")
	expect(t, user.Screen(), "+agent", "+mine")

	user.run("agentbox download")
	user.Await("Copy these files here?")
	app.Sh("cp README.md ../README.md; echo saved >>README.md")
	user.Enter("y")
	user.Await("thrown away your uncommitted work on draft.txt. Replace")
	user.Enter("n")
	user.Await("nothing was changed: README.md changed just now")
	want.Equal(t, app.Sh("tail -1 README.md; cp ../README.md ."), "saved")

	user.run("agentbox apply")
	user.Await("Throw it away here too?")
	user.Enter("y")
	user.Await("deleted")
	user.run("agentbox undo")
	user.Await("Undo it?")
	user.Enter("y")
	user.Await("Undid the apply of x.")
	want.Equal(t, app.Sh("cat draft.txt; git switch -q main"), "draft")

	app.TryAgentbox("merge").Fails(1, "1 commit that main lacks", "--with-other-commits")
	user.run("agentbox merge")
	user.Await("Merge those into main too?")
	user.Enter("y")
	user.Await("Merged 2 commits from agentbox/x into main")
}

func TestTheRoutesActOnTheStateThatWasShown(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	remote := w.ServeGitByPath().Publish(app, "app")
	app.Sh("echo private >notes.txt")
	box := app.Create("x")
	box.Sh("git add -A; git commit -qm Notes; echo shown >new.txt")
	origin, key := browser.Serve(t, app)
	call := func(route string, body ...string) (answer struct {
		State, Error, Message string
		Parts                 []struct {
			Kind  string
			Files []struct{ Patch string }
		}
	}) {
		args := append([]string{"-sS", "-H", "Authorization: Bearer " + key, origin + "/api/v1/boxes/x/" + route}, body...)
		want.OK(t, json.Unmarshal([]byte(app.Run("curl", args...)), &answer))
		return answer
	}
	naming := func(state string) []string { return []string{"-d", fmt.Sprintf(`{"state": %q}`, state)} }

	shown := call("changes")
	want.Equal(t, shown.Parts[0].Kind, "teleported")
	expect(t, shown.Parts[0].Files[0].Patch, "+private")
	box.Sh("echo unseen >>new.txt")
	now := call("changes").State
	everything := app.Sh(wholeCheckout) + box.Sh("git rev-parse HEAD") + remote.Sh("git for-each-ref")
	for _, action := range []string{"merge", "commit", "push", "pull-request"} {
		refused := call(action, naming(shown.State)...)
		expect(t, refused.Error, "changed since you looked")
		want.Equal(t, refused.State, now)
	}
	want.Equal(t, app.Sh(wholeCheckout)+box.Sh("git rev-parse HEAD")+remote.Sh("git for-each-ref"), everything)

	expect(t, call("push", naming(now)...).Message, "Pushed", "not pushed: new.txt")
	expect(t, call("merge", naming(now)...).Message, "Merged 2 commits from x into main", "your uncommitted work on notes.txt")
}

func TestLargeFilesAreFetchedOnlyToBeWritten(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("git lfs install; git lfs track '*.bin'; git add -A; git commit -qm lfs")
	box := app.Create("x")
	box.Sh("seq 5000 >data.bin")
	expect(t, app.Agentbox("diff", "--stat"), "data.bin")
	box.Sh("git commit -q --allow-empty -m Empty")
	app.Agentbox("log")
	want.Equal(t, app.Sh("find .git -path '*/lfs/objects/*' -type f"), "")

	app.Agentbox("apply")
	app.Sh("seq 5000 | cmp - data.bin")
	box.Sh("seq 6000 >data.bin; git add -A; git commit -qm Data")
	app.Agentbox("merge")
	want.Equal(t, app.Sh("seq 6000 | cmp - data.bin; git status --short"), "")
}

func TestOthersCannotReadAnOwnerOnlyLargeFile(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	app := rig.NewWorldOn(t, "local").Project("app")
	app.Sh("git lfs install; git lfs track '*.bin'; git add -A; git commit -qm lfs")
	app.Create("x").Sh("seq 5000 >key.bin; chmod 600 key.bin")
	app.Agentbox("destroy", "-y", "x")
	app.Agentbox("apply", "x")
	want.Equal(t, app.Sh("seq 5000 | cmp - key.bin; find key.bin .git/lfs/objects -type f -printf '%m\\n' | sort -u"), "600")
}
