package workspace

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"math/rand/v2"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/internal/git"
)

func TestGitTrustsWrittenStatDataUntilTheFileChanges(t *testing.T) {
	for format, checksum := range map[string]hash.Hash{"sha1": sha1.New(), "sha256": sha256.New()} {
		app := rig.NewWorld(t).Home.Mkdir("app")
		random := rand.New(rand.NewPCG(1, 2))
		var names []string
		for length := 1; length <= 40; length++ {
			names = append(names, strings.Repeat("n", length))
			app.Write(names[length-1], fmt.Sprint(random.Int()))
		}
		// An index that is built from entries has no stat data.
		app.Sh("git init -q --object-format=" + format + "; chmod +x nn nnn; touch -d 2020-01-01 n*; git add .; git ls-files -s >../entries; rm .git/index; git update-index --index-info <../entries")

		stats := map[string]statData{}
		doubted := []string{}
		for _, name := range names {
			stats[name], _ = statDataOf(app.Join(name))
			if len(name) > 2 && random.IntN(3) == 0 {
				delete(stats, name)
				doubted = append(doubted, name)
			}
		}
		if err := writeStatData(app.Join(".git/index"), stats, checksum); err != nil {
			t.Fatal(err)
		}
		got := app.Sh("git fsck --no-progress 2>/dev/null; git ls-files -s | cmp - ../entries; git diff-files --name-only")
		if want := strings.Join(doubted, "\n"); got != want {
			t.Errorf("with %s, git would read\n%s\nand not\n%s", format, got, want)
		}
		if got := app.Sh("tr 0-9 a-j <n >new; touch -r n new; mv new n; git diff --name-only"); got != "n" {
			t.Errorf("with %s, git finds %q changed", format, got)
		}
	}
}

func TestStatHashChangesWithAnyWrite(t *testing.T) {
	for change, breaks := range map[string]bool{
		"cat dir/a; echo new >other; mkdir .git": false,
		"echo 3 >dir/a; touch -r b dir/a":        true,
		"cp -p b new; mv new dir/a":              true,
		"cp -a dir new; rm -r dir; mv new dir":   true,
		"chmod +x b":                             true,
		"rm b":                                   true,
	} {
		app := rig.NewWorld(t).Home.Mkdir("app")
		app.Sh("mkdir dir; echo 1 >dir/a; echo 2 >b; touch -r b dir/a; sleep 0.02")
		entries := []string{"100644 id 0\tdir/a", "100644 id 0\tb", git.ModeGitlink + " - 0\t."}
		before := statHash(app.Join("."), entries)
		app.Sh(change)
		if (statHash(app.Join("."), entries) != before) != breaks {
			t.Errorf("after %q, want a change of the hash to be %v", change, breaks)
		}
	}
}
