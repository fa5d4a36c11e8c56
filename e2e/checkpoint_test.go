//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const filesAndIndex = `git rev-parse HEAD; git rev-list --count HEAD; git status --porcelain=v2 -uall; git ls-files -s
	git ls-files -z -co --exclude-standard | sort -z | xargs -0 sh -c 'for f; do if [ -f "$f" ]; then stat -c "%a %n" "$f"; cksum "$f"; fi; done' -`

func TestBoxFromACheckpointIsExactAndHasNothingOfTheOldBox(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, startFromACheckpoint)
}

// startFromACheckpoint leaves the boxes "old" and "new", and no checkpoint.
func startFromACheckpoint(t *testing.T, w *rig.World) {
	app := w.Project("app")
	carried := rig.MadeUp("carried")
	conversation := rig.MadeUp("conversation")
	env := rig.MadeUp("env")
	work := rig.MadeUp("work")
	w.Home.Write("token", carried)
	app.Write("template", "{{AGENTBOX_AUTO_SECRET:db}}\n")
	app.Write("agentbox.yaml", `carry: ["~/token=~/.token"]
tasks:
  secret: {command: agentbox-ctl render template --out secret.log, run_once: true}
  build: {command: echo $AGENTBOX_BOX_NAME >>build.log, run_once: true}
`)
	app.Sh(`printf '.env\nwas-ignored\n' >>.gitignore; head -c 300000 /dev/urandom >still; echo 1 >gone; echo 1 >becomes-folder; git add -A; git commit -qm more`)
	old := app.Create("old", "--carry-yes")
	app.Agentbox("wait")
	generated := old.Sh("cat secret.log")
	old.Sh(`mkdir -p ~/.claude/projects; echo ` + conversation + ` >~/.claude/projects/talk; echo ` + env + ` >.env; echo tool >~/tool; echo x >was-ignored
		echo ` + work + ` | tee committed >>README.md; git add -A; git commit -qm ` + work + `; echo ` + work + ` | tee untracked >>src/greet.sh; touch -d 2020-01-01 still`)
	app.Agentbox("checkpoint", "create", "--name", "deps", "--set-default")
	old.Sh("test -f ~/.token; test -f .env; test -f untracked")

	app.Sh(`git rm -q gone becomes-folder; mkdir becomes-folder; echo 2 >becomes-folder/f; sed -i.bak /was-ignored/d .gitignore; rm .gitignore.bak
		git add -A; git commit -qm later; echo dirty >>README.md; echo new >untracked`)
	fresh := app.Create("new")
	app.Agentbox("wait", "new")
	want.Equal(t, fresh.Sh(filesAndIndex), app.Sh(filesAndIndex))
	if got := fresh.Sh("git fsck --no-dangling; cat build.log ~/tool; date -r still +%Y; git branch --format='%(refname:short)'; test -s secret.log"); got != "old\ntool\n2020\nagentbox/new\nmain" {
		t.Errorf("got %q", got)
	}
	fresh.Sh(`test "$(find .git/objects -name '*.pack' -size +200k | wc -l)" = 1; ! git cat-file --batch-all-objects --batch | grep -aq ` + work)
	expectNowhere(t, fresh, carried, conversation, env, work, generated, old.Status().ID)

	app.Agentbox("checkpoint", "rm", "deps")
	fresh.Sh("test -f ~/tool")
	app.TryAgentbox("create", "-y", "--snapshot", "deps").Fails(1, "no checkpoint named deps")
}

func TestBoxFromACheckpointKeepsNoFileThatIsOnlyCleanToGit(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	app.Sh(`echo '* text=auto' >.gitattributes; echo line >lines; git add -A; git commit -qm more`)
	app.Create("old").Sh(`printf 'line\r\n' >lines; git add lines; test -z "$(git status --porcelain)"`)
	app.Agentbox("checkpoint", "create", "--name", "deps", "--set-default")
	w.Home.Sh(`grep -q '"intact": true' .agentbox/checkpoints/*.json`)

	fresh := app.Create("new")
	want.Equal(t, fresh.Sh(filesAndIndex), app.Sh(filesAndIndex))
	expect(t, fresh.Sh("echo more >>README.md; git status --porcelain"), "M README.md")
}

func TestCheckpointHoldsNoUncommittedFile(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	staged := rig.MadeUp("staged")
	stagedLater := rig.MadeUp("later")
	inWorktree := rig.MadeUp("worktree")
	filtered := rig.MadeUp("filtered")
	app.Sh(`git config filter.strip.clean 'sed /^output/d'; echo '*.nb filter=strip' >.gitattributes; echo output ` + filtered + ` >a.nb
		git add -A; git commit -qm notebook; echo ` + staged + ` >staged; git add -A`)
	app.Create("old").Sh(`echo ` + stagedLater + ` >later; git add later; git worktree add -q ~/tree; echo ` + inWorktree + ` >~/tree/new`)
	app.Agentbox("checkpoint", "create", "--name", "deps", "--set-default")
	app.Sh("git reset -q --hard; : >a.nb")

	expectClean := func(name string) {
		box := app.Create(name)
		expectNowhere(t, box, staged, stagedLater, inWorktree, filtered)
		if objects := box.Sh("git fsck --no-dangling; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"); strings.Contains(objects, staged) || strings.Contains(objects, stagedLater) {
			t.Errorf("box %s has a staged file among its objects", name)
		}
	}
	expectClean("new")
	// A checkpoint of format version 1 has one pack for the history and the staged files, and no list of its packs.
	w.Home.Sh(`sed -i /historyOnly/d .agentbox/checkpoints/*.json; rm "$(find .agentbox -name history-packs | grep snapshot)"
		pack=$(find .agentbox -path '*snapshot*/.git/objects/pack'); cd app
		echo ` + staged + ` | git hash-object -w --stdin | git pack-objects -q "../$pack/pack"`)
	expectClean("newer")
}

func TestBoxMayAskForACheckpointButNotMakeItTheDefault(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	box := app.Create("a")
	expect(t, box.Sh("agentbox-ctl checkpoint --set-default --name a"), "Took checkpoint a")
	box.TrySh("agentbox-ctl checkpoint").Fails(1, "one checkpoint a minute")
	var checkpoints []struct{ Default bool }
	app.TryAgentbox("checkpoint", "ls", "--json").JSON(&checkpoints)
	if len(checkpoints) != 1 || checkpoints[0].Default {
		t.Errorf("got %v", checkpoints)
	}

	// With copies of its record, the project has as many checkpoints from boxes as it may.
	w.Home.Sh(`cd .agentbox/checkpoints; record=$(ls *.json)
		for id in 00000000000b 00000000000c; do sed "s/${record%.json}/$id/" $record >$id.json; done`)
	app.Create("b").TrySh("agentbox-ctl checkpoint").Fails(1, "which is the limit")
}
