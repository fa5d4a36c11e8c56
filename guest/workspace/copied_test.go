package workspace

import (
	"errors"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// copiedProject returns a project in which before has run, and a function that marks its present agentbox.yaml as copied.
func copiedProject(t *testing.T, before string) (project rig.Dir, mark func(meanwhile string)) {
	t.Helper()
	world := rig.NewWorld(t)
	t.Setenv("HOME", world.Home.Path)
	project = world.Project("app")
	w := Workspace{Dir: project.Path, StateDir: t.TempDir(), watcher: newWatcher(nil)}
	want.OK(t, w.writeRecords([]repoRecord{{Path: ".", GitDir: project.Join(".git")}}))
	copied := ServeCopiedFile(w, link.Ops{})
	t.Cleanup(func() {
		if copied.notifier != nil {
			_ = copied.notifier.Close()
		}
	})
	start := project.Sh(before + "; git rev-parse HEAD")
	return project, func(meanwhile string) {
		digest, err := ondisk.SHA256(project.Join("agentbox.yaml"))
		want.OK(t, err)
		project.Sh(meanwhile)
		_, err = copied.mark(t.Context(), guestapi.CopiedFile{SHA256: digest, Start: start})
		want.OK(t, err)
	}
}

func TestTheCopiedFileIsHiddenUntilItChanges(t *testing.T) {
	for before, edited := range map[string]string{
		"mkdir -p .git/info; printf own >.git/info/exclude; touch own": "?? agentbox.yaml",
		"echo old >agentbox.yaml; git add -A; git commit -qm old":      "M agentbox.yaml",
	} {
		t.Run(edited, func(t *testing.T) {
			project, mark := copiedProject(t, before)
			const status = "git status --short | sed 's/^ //'"
			project.Sh(`git switch -qc theirs; echo theirs >agentbox.yaml; git add -A; git commit -qm theirs; git switch -q main
				echo ours >agentbox.yaml; git add -A`)
			mark("true")
			want.Equal(t, project.Sh(status+"; cat agentbox.yaml"), "ours")

			project.Sh("sed -i.old s/ours/edit/ agentbox.yaml; rm agentbox.yaml.old")
			rig.Eventually(t, func() error {
				if got := project.Sh(status); got != edited {
					return errors.New(got)
				}
				return nil
			})
			project.TrySh("git merge theirs").Fails(1, "agentbox.yaml")

			mark("echo 'after the copy' >agentbox.yaml")
			want.Equal(t, project.Sh(status), edited)

			mark("true")
			project.Sh("git commit -q --allow-empty -m diverge; git merge -q --no-edit theirs")
			want.Equal(t, project.Sh(status+"; cat agentbox.yaml"), "theirs")
		})
	}
}

func TestOnlyCommitsOfTheCopiedFileAreUndone(t *testing.T) {
	const commit = "; git add -A; git commit -qm work --allow-empty; "
	for name, c := range map[string]struct {
		script string
		undone bool
	}{
		"two versions":        {script: "echo 1 >agentbox.yaml" + commit + "echo 2 >agentbox.yaml" + commit, undone: true},
		"another file":        {script: "touch agentbox.yaml other" + commit},
		"one that is deleted": {script: "touch agentbox.yaml other" + commit + "rm other; echo 2 >agentbox.yaml" + commit},
		"only a message":      {script: "touch agentbox.yaml" + commit + "true" + commit},
		"pushed":              {script: "touch agentbox.yaml" + commit + "git update-ref refs/remotes/origin/box HEAD; "},
	} {
		t.Run(name, func(t *testing.T) {
			project, mark := copiedProject(t, "git tag start")
			head := project.Sh(c.script + "git rev-parse HEAD")
			mark("true")
			if c.undone {
				head = project.Sh("git rev-parse start")
			}
			want.Equal(t, project.Sh("git rev-parse HEAD; git status --short; test -f agentbox.yaml"), head)
		})
	}
}
