//go:build e2e

package work

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

var seeds = flag.Uint64("seeds", 8, "how many `games` TestWritesAtRandom plays")

// game alternates random actions of a user and an agent with commands that may be killed or run out of disk space. Each
// line that they write is a unique word, so the test can trace it without the code under test.
type game struct {
	*fixture
	random *rand.Rand
	disk   rig.Dir
	// small is set if the disk can really be filled, which takes root. Otherwise a write is told that it is full.
	small  bool
	serial int
	// rejected holds the words that the user has removed from the host.
	rejected words
	// forced holds those that a download by force has removed from the disk.
	forced words
	// teleported holds those that the box started with.
	teleported words
}

type words map[string]bool

var word = regexp.MustCompile(`\b(user|agent|line)_\d+\b`)

func wordsIn(text string) words {
	found := words{}
	for _, w := range word.FindAllString(text, -1) {
		found[w] = true
	}
	return found
}

// marked returns the words of a shortened patch that follow a sign.
func marked(patch, sign string) words {
	return wordsIn(strings.Join(regexp.MustCompile(regexp.QuoteMeta(sign)+`\w+`).FindAllString(patch, -1), " "))
}

func TestWritesAtRandom(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := newGame(t, seed)
			for range 8 {
				for range 1 + g.random.IntN(3) {
					g.agentActs()
				}
				if g.random.IntN(2) == 0 {
					g.userActs()
				}
				g.runAndCheck(g.pick("apply", "apply", "merge", "finish", "finish", "download", "force"), g.pick(kill, fullDisk, noFault, noFault))
			}
		})
	}
}

// In this game the user commits some of the box's work under another id, and the agent then reverts part of it.
func TestMergeAfterASquashAtRandom(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := newGame(t, seed)
			for range 3 {
				g.agentRuns(g.edit("agent") + "; " + g.edit("agent") + "; save")
				want.OK(t, g.land())
				g.userRuns(squash)
				g.agentRuns(g.revertSome())
				g.agentActs()
				g.runAndCheck("finish", noFault)
			}
		})
	}
}

func newGame(t *testing.T, seed uint64) *game {
	world := rig.NewWorld(t)
	g := &game{random: rand.New(rand.NewPCG(seed, 14)), disk: world.Home.Mkdir("disk"), rejected: words{}, forced: words{}}
	g.small = os.Geteuid() == 0 && runtime.GOOS == "linux"
	if g.small {
		world.Home.Sh("mount -t tmpfs -o size=6m tmpfs disk")
		t.Cleanup(func() { world.Home.Sh("umount --lazy disk") })
	}
	setUp := `git init -q; mkdir dir; echo '*.log' >.gitignore; n=0; for f in a b dir/c; do seq -f line_%g $((n+1)) $((n+12)) >$f; n=$((n+12)); done; save first` + "\n"
	// An amend of the only commit would leave no shared history.
	setUp += "echo line_0 >>b; save second\n"
	for range 1 + g.random.IntN(4) {
		setUp += g.edit("user") + g.pick("\n", "\n", "; git add -A\n")
	}
	t.Log(setUp)
	// The state is on the small disk too, or not.
	home := world.Home
	if seed%2 == 0 {
		home = g.disk
	}
	g.fixture = startIn(t, home, g.disk.Mkdir("app"), setUp)
	g.teleported = g.onDisk()
	return g
}

func (g *game) pick(choices ...string) string { return choices[g.random.IntN(len(choices))] }

func (g *game) file() string { return g.pick("a", "a", "b", "dir/c", "dir/d", "e") }

// edit returns a script that changes one file.
func (g *game) edit(who string) string {
	g.serial++
	fresh := fmt.Sprint(who, "_", g.serial)
	file := g.file()
	line := 1 + g.random.IntN(12)
	return "mkdir -p dir; touch " + file + "; " + g.pick(
		fmt.Sprintf("echo %s >>%s", fresh, file),
		fmt.Sprintf("echo %s >>%s", fresh, file),
		fmt.Sprintf("sed -i '%di %s' %s", line, fresh, file),
		fmt.Sprintf("sed -i '%ds/.*/%s/' %s", line, fresh, file),
		fmt.Sprintf("sed -i %dd %s", line, file),
		"chmod +x "+file)
}

func (g *game) agentActs() {
	file := g.file()
	script := g.pick(g.edit("agent"), g.edit("agent"), g.edit("agent"), g.edit("agent")+"; save", g.edit("agent")+"; git commit -qam some",
		g.revertSome(),
		g.pick("rm "+file, "git checkout -q -- "+file, "git stash -qu", "git clean -fdq", "git switch -qc own"+fmt.Sprint(g.serial),
			"git rm -q --cached "+file+"; echo "+file+" >>.gitignore", "mv "+file+" moved"+fmt.Sprint(g.serial), "git add "+file))
	g.agentRuns(script)
}

// revertSome returns a script in which the agent amends or reverts earlier work.
func (g *game) revertSome() string {
	return g.pick(
		g.edit("agent")+"; git commit -qa --amend -m again",
		"git revert --no-edit HEAD || git revert --abort",
		"sed -i /agent_/d "+g.file()+"; git commit -qam less")
}

func (g *game) agentRuns(script string) {
	g.t.Log("agent:", script)
	g.inBox("(" + script + ") || true")
}

// squash commits the box's changes under another id, if they merge cleanly.
const squash = "save; git merge -q --squash refs/agentbox/x/HEAD || git reset -q --hard; save squashed"

func (g *game) userActs() {
	want.OK(g.t, g.land())
	script := g.pick(g.edit("user"), g.edit("user"), g.edit("user")+"; git add -A", "git checkout -q -- "+g.file(), "save", "save", squash, fmt.Sprintf("echo user_%d >x.log", g.serial))
	g.userRuns(script)
}

func (g *game) userRuns(script string) {
	g.t.Log("user:", script)
	before := g.onDisk()
	g.onHost("(" + script + ") || true")
	after := g.onDisk()
	for w := range before {
		g.rejected[w] = g.rejected[w] || !after[w]
	}
}

func (g *game) onDisk() words {
	return wordsIn(g.onHost("find . -name .git -prune -o -type f -exec cat {} +"))
}

func (g *game) inHead() words { return wordsIn(g.onHost("git grep -h '' HEAD")) }

// The faults that a command may meet.
const (
	noFault  = "none"
	kill     = "kill"
	fullDisk = "full disk"
)

// runAndCheck runs one command, and checks the invariants.
func (g *game) runAndCheck(command, fault string) {
	review := g.review()
	before := g.state()
	onDisk := g.onDisk()
	inHead := g.inHead()
	g.t.Logf("%s of %+v", command, review)

	var err error
	switch fault {
	case kill:
		var killed bool
		killed, err = g.killAt(g.random.IntN(16), command)
		g.recover()
		if killed && g.state() == before {
			err = errKilled
		}
	case fullDisk:
		err = g.runOnAFullDisk(command, g.random.IntN(20))
		g.recover()
	default:
		err = g.run(command)
		if err != nil && !regexp.MustCompile("conflict|in the way|would overwrite|your checkout lacks").MatchString(err.Error()) {
			g.t.Fatal(err)
		}
	}
	if err != nil {
		g.t.Log("failed:", err)
		g.expectState(before)
		return
	}
	g.checkArrival(command, review, onDisk, inHead)

	// Undo must restore every byte.
	if after := g.state(); after != before && g.random.IntN(2) == 0 {
		g.t.Log("undo")
		g.onHost("git reflog expire --expire=now --all; git gc -q --prune=now")
		g.must("undo")
		g.expectState(before)
	}
}

// checkArrival compares what a command wrote with what the review showed. OnDisk and inHead are the words from before
// the command.
func (g *game) checkArrival(command string, review shown, onDisk, inHead words) {
	all := review.changes + " " + review.teleported + " " + review.committed
	nowOnDisk := g.onDisk()
	nowInHead := g.inHead()
	for w := range onDisk {
		g.forced[w] = g.forced[w] || command == "force" && !nowOnDisk[w]
		// The user's lines stay, unless the review showed the agent removing them.
		if strings.HasPrefix(w, "user") && !nowOnDisk[w] && !marked(all, "-")[w] && command != "force" && !inHead[w] {
			g.t.Fatalf("%s is gone", w)
		}
	}
	arrived := maps.Clone(nowInHead)
	maps.DeleteFunc(arrived, func(w string, _ bool) bool { return inHead[w] })
	for w := range nowOnDisk {
		// A merge puts back the user's committed lines that a download had replaced.
		putBack := g.forced[w] && inHead[w]
		arrived[w] = arrived[w] || !onDisk[w] && command != "force" && !putBack
	}
	for w, isNew := range arrived {
		saidSo := command == "finish" && strings.HasPrefix(w, "user") && strings.Contains(review.notes, "same lines")
		if isNew && !strings.HasPrefix(w, "line") && !marked(all, "+")[w] && !saidSo {
			g.t.Fatalf("%s has arrived, and no review showed it", w)
		}
	}
	for w := range marked(review.changes, "+") {
		if !strings.HasPrefix(w, "agent") || g.rejected[w] {
			continue
		}
		if command == "apply" && !nowOnDisk[w] || command == "finish" && !nowInHead[w] {
			g.t.Fatalf("the review showed %s, which has not arrived", w)
		}
	}
	for w := range marked(review.changes, "-") {
		if command == "finish" && strings.HasPrefix(w, "agent") && nowInHead[w] && !marked(all, "+")[w] {
			g.t.Fatalf("the review showed the removal of %s, which has not arrived", w)
		}
	}
	// Of a move, the box may have committed only the removal. The review shows a move without its lines.
	var moved words
	if command == "merge" {
		moved = wordsIn(g.inBox("git ls-files --others --cached -z 'moved*' | xargs -0r cat"))
	}
	for w := range inHead {
		// A deleted file is shown as it was teleported, without the lines that the user had replaced.
		replaced := strings.HasPrefix(w, "line") && !g.teleported[w] && strings.Contains(review.notes, "thrown away")
		shown := marked(all, "-")[w] || moved[w] || replaced || strings.Contains(review.notes, "no longer tracks")
		if !nowInHead[w] && !shown {
			g.t.Fatalf("%s has left the branch, and no review showed that", w)
		}
	}
	if command != "merge" && command != "finish" {
		want.Equal(g.t, nowInHead, inHead)
	}
}

// runOnAFullDisk leaves room for that many pages, or for that many changes if the disk cannot really be filled.
func (g *game) runOnAFullDisk(command string, room int) error {
	if !g.small {
		return g.failAt(room, command)
	}
	g.disk.Sh(fmt.Sprintf("head -c $(( $(df -B1 --output=avail . | tail -1) - %d )) /dev/zero >filler", room<<12))
	defer g.disk.Sh("rm filler")
	return g.run(command)
}
