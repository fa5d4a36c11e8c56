//go:build e2e

package e2e

import (
	_ "embed"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

//go:embed testdata/teleport/whole.sh
var wholeWorkspace string

const (
	// reachable prints every object that a ref of the repository reaches, and everything prints every object that it has.
	reachable  = "git rev-list --objects --all | cut -d' ' -f1 | git cat-file --batch | tr -d '\\0'"
	everything = "git cat-file --batch-all-objects --batch | tr -d '\\0'"
	addLibrary = commitFunction + "git init -q ../lib; (cd ../lib; commit lib); git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib; "
)

type savedBox struct{ ID, Name, Provider, Files string }

func savedBoxes(app rig.Dir, flags ...string) (boxes []savedBox) {
	app.TryAgentbox(append([]string{"ls", "--saved", "--json"}, flags...)...).JSON(&boxes)
	return boxes
}

// expectRestored destroys a box and restores it, and returns the output of destroy.
func expectRestored(t *testing.T, app rig.Dir, box rig.Box) string {
	t.Helper()
	before := box.Sh(wholeWorkspace)
	destroyed := app.TryAgentbox("destroy", "-y", box.Name)
	destroyed.OK()
	app.TrySh(collectGarbage)
	app.Agentbox("restore", "-y", box.Name)
	if after := box.Sh(wholeWorkspace); after != before {
		app.Write("../before", before)
		app.Write("../after", after)
		t.Errorf("the restored box differs:\n%s", app.TrySh("diff ../before ../after").Stdout)
	}
	return destroyed.Stdout + destroyed.Stderr
}

func TestRestoreIsExact(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		app.Sh(addLibrary + `printf '*.log\nnode_modules\ntmp\nout\n' >.gitignore; echo '*.crlf text eol=crlf' >.gitattributes; printf 'a\r\n' >a.crlf
			git add -A; git commit -qm rules; git tag -a v1 -m v1; echo mine >>README.md; echo teleported >notes.txt`)
		box := app.Create("x")
		box.Sh(commitFunction + `
			commit first; git commit -q --amend -m amended; git tag only; git notes add -m noted
			echo stashed >>README.md; git stash -q; echo stashed >new.txt; git stash -qu
			git worktree add -q tmp/tree; echo in-a-worktree >tmp/tree/w.txt
			git init -q made; (cd made; commit made; echo dirty >d.txt); git clone -q . cloned; git clone -q --depth 1 file://$PWD shallow; (cd shallow; commit deep)
			(cd lib; commit inner; echo dirty >>lib.txt)
			git checkout -qb side; echo side >README.md; git commit -qm side README.md; git checkout -q -; echo ours >README.md; git commit -qm ours README.md
			! git merge -q side
			echo only-staged >s.txt; git add s.txt; echo unstaged >s.txt; echo intended >i.txt; git add -N i.txt; rm first.txt
			git update-index --assume-unchanged src/greet.sh; echo assumed >>src/greet.sh
			echo ignored >ideas.log; chmod 640 ideas.log; ln -s nowhere link; mkdir -p empty node_modules/x out; echo report >out/report; mkdir -m 750 shut; touch node_modules/x/y shut/f $'odd\xff name'
			chmod 444 .gitignore; touch .git/index.lock`)
		diff := app.Agentbox("diff", "x")
		output := expectRestored(t, app, box)
		expect(t, output, "dependency and build folders: node_modules/", "agentbox restore x")
		want.Equal(t, app.Agentbox("diff", "x"), diff)
		want.Equal(t, box.Status().Provider, w.Provider)
		want.Equal(t, len(savedBoxes(app)), 0)

		// It is a box like any other: its commits land, and it can be saved again.
		app.AwaitRef("agentbox/x", box.Sh("git commit -qm merged -i README.md; git rev-parse HEAD"))
		expectRestored(t, app, box)
		app.Agentbox("destroy", "-y", "x")
		app.Sh(collectGarbage)
		expect(t, app.Sh(reachable), "\nfirst\n", "amended", "teleported", "only-staged")

		app.Agentbox("prune", "--saved", "--older-than", "0", "-y")
		want.Equal(t, app.Sh("git for-each-ref refs/agentbox-saved; git -C lib for-each-ref refs/agentbox-saved; ls ~/.agentbox/saved"), "")
	})
}

func TestDestroySavesABoxWhoseGitIsGone(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"removed":   "rm -rf .git",
		"made anew": "rm -rf .git; git init -q; git add README.md; git commit -qm fresh",
		"emptied":   "rm -rf .git/*",
		"deinit":    "git submodule -q deinit -f lib 2>/dev/null",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := rig.NewWorldOn(t, "local").Project("app")
			app.Sh(addLibrary + "echo teleported >notes.txt")
			box := app.Create("x")
			app.AwaitRef("agentbox/x", box.Sh(commitFunction+"rm notes.txt; commit landed"))
			app.Agentbox("diff", "x")
			box.Sh(commitFunction + "(cd lib; commit inner; echo inner-stash >>lib.txt; git stash -q); " + damage + "; rm landed.txt; echo loose >loose.txt")
			const files = "find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha1sum"
			before := box.Sh(files)

			app.Agentbox("destroy", "-y", "x")
			app.Sh("git branch -D agentbox/x; " + collectGarbage)
			expect(t, app.Sh(reachable), "landed", "loose", "teleported")
			expect(t, app.Sub("lib").Sh(reachable), "inner", "inner-stash")
			app.Agentbox("restore", "-y", "x")
			want.Equal(t, box.Sh(files), before)
		})
	}
}

func TestDestroyKeepsPrivateFilesOutOfGit(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	secret := rig.MadeUp("secret")
	w.Home.Write("token", secret+"-carried")
	app.Write("agentbox.yaml", "carry: [~/token=/workspace/token]")
	app.Sh(`printf '.env*\n*.log\n' >.gitignore; git add -A; git commit -qm rules; echo ` + secret + `-env | tee .env >.env.local
		umask 077; echo ` + secret + `-teleported | tee key.pem >stashed.pem`)
	box := app.Create("x", "--carry-yes", "--with-env")
	box.Sh(`git stash -qu -- stashed.pem; echo changed >>.env; echo ` + secret + `-ignored >notes.log; echo public >public.txt
		truncate -s 300m huge.log
		umask 077; echo ` + secret + `-staged >made.pem; git add made.pem; echo ` + secret + `-later >made.pem; mkdir shut; umask 022; echo ` + secret + ` >shut/inside`)
	app.Agentbox("diff", "x")

	// Destroy lists what it does not save before it asks. Declining leaves the box as it was.
	app.Agentbox("stop", "x")
	term := app.Terminal("bash", "--norc")
	term.Resize(200, 30)
	term.Enter("agentbox destroy x; echo exit-$?")
	term.Await("Destroy box x?")
	expect(t, term.Screen(), "past the limit of 256 MiB", "huge.log (300 MiB)")
	term.Enter("n")
	term.Await("exit-0")
	want.Equal(t, w.Boxes()[0].State, "stopped")

	box.Sh("rm huge.log")
	before := box.Sh(wholeWorkspace)
	app.Agentbox("destroy", "-y", "x")
	if objects := app.Sh(everything); strings.Contains(objects, secret) || !strings.Contains(objects, "public") {
		t.Errorf("the repository has a private file, or lacks a public one:\n%s", objects)
	}
	want.Equal(t, app.Sh("find ~/.agentbox/saved -maxdepth 2 ! -name result -perm /077; ! grep -c "+secret+"-carried "+savedBoxes(app)[0].Files), "0")

	// The repository now asks for more than the user had agreed to.
	w.Home.Write("other", "other")
	app.Write("agentbox.yaml", "carry: [~/token=/workspace/token, ~/other=/workspace/other]")
	expect(t, app.TryAgentbox("restore", "-y", "x").Stderr, "Not carried: "+w.Home.Join("other"))
	want.Equal(t, box.Sh(wholeWorkspace), before)
	want.Equal(t, box.Sh("git show :made.pem; git stash pop -q >/dev/null; cat stashed.pem"), secret+"-staged\n"+secret+"-teleported")
	app.Agentbox("destroy", "-y", "x")
	app.Sh("! " + everything + " | grep " + secret)
}

func TestRestoreFindsTheBoxAndItsSettings(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	notes := w.Home.Mkdir("notes")
	notes.Write("a.txt", "a")
	for _, round := range []string{"older", "newer"} {
		notes.Create("x", "--memory", "600m", "--network", "none").Sh("echo " + round + " >round")
		notes.Agentbox("destroy", "-y", "x")
	}
	want.Equal(t, len(savedBoxes(w.Project("app"))), 0)
	saved := savedBoxes(w.Home, "-g")
	want.Equal(t, len(saved), 2)

	w.Home.Agentbox("restore", "-y", "x")
	const limit = "cat round /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true"
	want.Equal(t, w.Box("x").Sh(limit), "newer\n629145600")
	expect(t, notes.Agentbox("status", "x"), "none")
	expect(t, notes.Agentbox("diff", "x", "--stat"), "round", "1 file changed")

	notes.TryAgentbox("restore", "-y", "x").Fails(1, "already a box named x", "--name")
	notes.Agentbox("restore", "-y", saved[0].ID[:6], "-n", "y", "--provider", "local")
	want.Equal(t, w.Box("y").Sh("cat round"), "older")
	notes.TryAgentbox("restore", "-y", "x").Fails(1, "there is no saved box")
}

func TestRestoreFromRefsAlone(t *testing.T) {
	t.Parallel()
	app := rig.NewWorldOn(t, "local").Project("app")
	box := app.Create("x")
	commit := box.Sh(commitFunction + "git checkout -qb side; commit landed; echo scrap >scrap.txt")
	app.AwaitRef("refs/agentbox/x/HEAD", commit)
	box.Destroy()
	moved := app.Sub("../moved")
	app.Sh("mv ../app ../moved")
	moved.Agentbox("restore", "-y", "x", "-n", "y")
	want.Equal(t, moved.Agentbox("shell", "y", "--", "sh", "-c", "git status --short; git rev-parse HEAD; git branch --format='%(HEAD)%(refname:short)'"),
		commit+"\n agentbox/y\n main\n*side")
}

func TestRestoredAgentsResumeTheirConversations(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex", "opencode"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := rig.NewWorldOn(t, "docker")
			w.ServeModel()
			app := w.Project("app")
			app.Agentbox("run", "-y", "-n", "x", "--provider", "docker", "--agent", agent, "--rm", "--prompt", "@@say The word is marzipan.")
			app.Agentbox("restore", "-y", "x")
			term := app.Terminal("agentbox", "attach", "x")
			term.Await("The word is marzipan.")
		})
	}
}
