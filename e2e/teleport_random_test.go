//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig"
)

// randomSteps are things that people do to a checkout, to the paths $a and $b with the number $n.
// Any of them may fail, as it would for them. A sparse index is not among them: with an intent to add,
// git 2.39 corrupts it.
var randomSteps = []string{
	`put "$a" "line $n"`, `put "$a" "line $n"; git add -- "$a"`, `put "$a" "line $n"; git add -N -- "$a"`, `put "$a" ""`,
	`[ -f "$a" ] && echo "more $n" >>"$a"`, `put "$a" $'dos\r\n'`, `rm -rf -- "$a"`, `mv -T -- "$a" "$b"`,
	`rm -rf -- "$a"; ln -s -- "$b" "$a"`, `[ -f "$a" ] && chmod 755 -- "$a"`, `[ -f "$a" ] && chmod 600 -- "$a"`,
	`git add -A`, `git add -f -- "$a"`, `git rm -rf --cached -- "$a"`, `git mv -- "$a" "$b"`, `git checkout -- "$a"`,
	`git update-index --chmod=+x -- "$a"`, `git update-index --assume-unchanged -- "$a"`, `git update-index --skip-worktree -- "$a"`,
	`git commit -m "commit $n"`, `commit "all $n"`, `git reset --soft HEAD~`, `git reset -N HEAD~`, `git tag -am tag "v$n"`,
	`git checkout --detach`, `git checkout -m other`, `git checkout --orphan "orphan$n"`,
	`git merge --no-edit other`, `git cherry-pick main..other`, `git revert --no-edit HEAD~`, `git stash -u`, `git stash pop`,
	`git sparse-checkout set src`, `git update-index --split-index`, `git gc --prune=now`,
	`git config core.fileMode false`, `echo "$a" >>.gitignore`, `rm -rf b.txt; library b.txt`, `library src/inner`,
}

var randomPaths = []string{"a.txt", "b.txt", "src", "src/c.txt", "a.txt/x", "far/off/f", "far", "x.log"}

// oddPath is never the destination of a move, since the path of a repository must be a line of text.
const oddPath = `-é \n\xff`

const randomPrelude = `export GIT_LITERAL_PATHSPECS=1
put() { rm -rf -- "$1"; mkdir -p -- "$(dirname -- "$1")" && printf %s "$2" >"$1"; }
diverge; set +e
`

func randomStep(t *rapid.T) string {
	a := rapid.SampledFrom(append([]string{oddPath}, randomPaths...)).Draw(t, "a")
	b := rapid.SampledFrom(randomPaths).Draw(t, "b")
	return fmt.Sprintf("a=$'%s' b=%s n=%d; %s", a, b, rapid.IntRange(0, 9).Draw(t, "n"), rapid.SampledFrom(randomSteps).Draw(t, "step"))
}

// TestTeleportRandomCheckouts tries the same few checkouts each time.
// For a wider search, pass -rapid.checks=500 -rapid.seed=0.
func TestTeleportRandomCheckouts(t *testing.T) {
	setDefaults(t, map[string]string{"rapid.checks": "10", "rapid.seed": "1", "rapid.nofailfile": "true"})
	t.Parallel()
	rig.Bubblewrap(t)
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOfN(rapid.Custom(randomStep), 8, 30).Draw(t, "steps")
		checkout{setup: randomPrelude + strings.Join(steps, "\n")}.teleport(t, rig.NewWorldOn(t, "local"))
	})
}

// setDefaults sets those flags that the command line did not.
func setDefaults(t *testing.T, values map[string]string) {
	flag.Visit(func(given *flag.Flag) { delete(values, given.Name) })
	for name, value := range values {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}
