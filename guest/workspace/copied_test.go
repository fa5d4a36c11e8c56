package workspace

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

func TestCopiedFilesAreOverlookedUntilTheyChange(t *testing.T) {
	world := rig.NewWorld(t)
	t.Setenv("HOME", world.Home.Path)
	project := world.Project("app")
	w := Workspace{Dir: project.Path, StateDir: t.TempDir(), watcher: newWatcher(nil)}
	want.OK(t, w.writeRecords([]repoRecord{{Path: ".", GitDir: project.Join(".git")}}))
	copies := ServeCopies(w, link.Ops{})
	start := project.Sh("git rev-parse HEAD")
	project.Sh(`git switch -qc theirs; echo theirs | tee 'src/a new[1]' README.md; git add -A; git commit -qm theirs; git switch -q main
		echo ours | tee 'src/a new[1]' README.md other; git add README.md; git commit -qm ours; git add src`)
	mark := func() {
		_, err := copies.mark(t.Context(), guestapi.CopiedFiles{Names: []text.Exact{"src/a new[1]", "README.md", "absent"}, Start: start})
		want.OK(t, err)
	}
	awaitStatus := func(status string) {
		t.Helper()
		rig.Eventually(t, func() error {
			if got := project.Sh("git status --short | sed 's/^ //'"); got != status {
				return errors.New(got)
			}
			return nil
		})
	}

	mark()
	t.Cleanup(func() { _ = copies.notifier.Close() })
	want.Equal(t, project.Sh("git rev-parse HEAD; git status --short; cat README.md"), start+"\n?? other\nours")
	ignored, err := IgnoredCopies(t.Context(), w, "other")
	want.OK(t, err)
	want.Equal(t, ignored, []string{project.Join("src/a new[1]")})

	project.Sh("echo edit >README.md; sed -i.log s/ours/edit/ src/a*")
	awaitStatus("M README.md\n?? other\n?? \"src/a new[1]\"")
	project.TrySh("git merge theirs").Fails(1, "README.md")

	mark()
	project.Sh("git commit -q --allow-empty -m diverge; git merge -q --no-edit theirs")
	want.Equal(t, project.Sh("cat README.md 'src/a new[1]'"), "theirs\ntheirs")

	// Commits with other files stay.
	head := project.Sh("git add other; git commit -qm other; git rev-parse HEAD")
	want.OK(t, os.Remove(project.Join("README.md")))
	mark()
	want.Equal(t, project.Sh("git rev-parse HEAD"), head)
}

func TestExcludesKeepOtherLinesAndAnyName(t *testing.T) {
	want.OK(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		others := strings.Join(rapid.SliceOf(rapid.StringMatching(`[/#a *\r]*\n`)).Draw(t, "others"), "")
		file := copiedFile{name: rapid.String().Draw(t, "name"), digest: "ab12"}
		excludes := parseExcludes(others)
		excludes.add([]copiedFile{file, file})
		ignored := rapid.Bool().Draw(t, "ignored")
		again := parseExcludes(excludes.format(func(copiedFile) bool { return ignored }))
		if again.others != others || len(again.copied) != 1 || again.copied[0] != file {
			t.Fatalf("read back as %+v", again)
		}
	})
}
