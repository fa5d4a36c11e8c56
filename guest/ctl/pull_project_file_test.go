package ctl

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

func TestWhichRefAPullMerges(t *testing.T) {
	for action, ref := range map[string]string{
		"":                        "",
		"fetch origin":            "",
		"pull --dry-run":          "",
		"pull":                    "@{upstream}",
		"pull origin --rebase":    "@{upstream}",
		"pull -q origin set-up/a": "refs/remotes/origin/set-up/a",
	} {
		want.Equal(t, pulledRef(action, "origin"), ref)
	}
}

func TestTheWizardsFileMakesRoomOnlyForACommitOfIt(t *testing.T) {
	const commitIt = "echo theirs >agentbox.yaml; git add -A; git commit -qm theirs"
	for name, c := range map[string]struct {
		before, inBox, onHost, after string
	}{
		"untracked":       {onHost: commitIt, after: "theirs"},
		"staged":          {inBox: "git commit -q --allow-empty -m diverge; git add -A", onHost: commitIt, after: "theirs"},
		"tracked":         {before: "echo old >agentbox.yaml; git add -A; git commit -qm old", onHost: commitIt, after: "theirs"},
		"edited":          {inBox: "echo edit >agentbox.yaml", onHost: commitIt, after: "?? agentbox.yaml\nedit"},
		"never committed": {onHost: "git commit -q --allow-empty -m other", after: "?? agentbox.yaml\nours"},
	} {
		t.Run(name, func(t *testing.T) {
			w := rig.NewWorld(t)
			t.Setenv("HOME", w.Home.Path)
			host := w.Project("app")
			host.Sh(c.before + "\ngit clone -q . ../box\n" + c.onHost)
			box := w.Home.Sub("box")
			digest, err := ondisk.SHA256(box.Write("agentbox.yaml", "ours\n"))
			want.OK(t, err)
			box.Sh(c.inBox)

			_, err = makeRoomForProjectFile(t.Context(), git.Repo{Dir: box.Path, GitDir: box.Join(".git")}, digest, "origin", "@{upstream}")
			want.OK(t, err)
			want.Equal(t, box.Sh("git pull -q --no-rebase --no-edit 2>/dev/null || true; git status --short; cat agentbox.yaml"), c.after)
		})
	}
}
