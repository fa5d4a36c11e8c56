package landing

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// landedOnce has the visible branch at the box's first commit. The tag next follows that commit, and amended replaces it.
const landedOnce = `git init -qb main; git commit -q --allow-empty -m start
	commit() { git tag "$1" $(git commit-tree -p "$2" -m "$1" HEAD^{tree}); }
	commit first main; commit next first; commit amended main; commit users first
	git branch visible first; git update-ref refs/agentbox/x/landed first
`

func TestWhenTheVisibleBranchMoves(t *testing.T) {
	home := rig.NewWorld(t).Home
	t.Setenv("HOME", home.Path)
	t.Setenv("XDG_CONFIG_HOME", home.Join(".config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for name, c := range map[string]struct {
		onHost, tip string
		usersBranch bool
		held, at    string
	}{
		"forward":                  {tip: "next", at: "next"},
		"rewritten":                {tip: "amended", at: "amended"},
		"deleted":                  {onHost: "git branch -qD visible", tip: "next", at: "next"},
		"user's branch, forward":   {usersBranch: true, tip: "next", at: "next"},
		"user's branch, rewritten": {usersBranch: true, tip: "amended", at: "first", held: "it has commits on the host that the box's does not"},
		"user has committed":       {onHost: "git branch -f visible users", tip: "next", at: "users", held: "it has commits on the host that the box's does not"},
		"user is ahead":            {onHost: "git branch -f visible users", tip: "first", at: "users"},
		"checked out":              {onHost: "git checkout -q visible", tip: "next", at: "first", held: "it is checked out in " + home.Join("checked out")},
		"being rebased":            {onHost: "! git rebase --exec false main visible", tip: "next", at: "first", held: "it is being rebased on the host"},
	} {
		t.Run(name, func(t *testing.T) {
			app := home.Mkdir(name)
			app.Sh(landedOnce + c.onHost)
			host, err := readHostRefs(t.Context(), store.Repo{
				WorkTree: app.Path, GitDir: app.Join(".git"), CommonDir: app.Join(".git"),
				Branch: "visible", Refs: PrivateRefs + "x", Owned: !c.usersBranch,
			})
			want.OK(t, err)
			held, err := host.moveBranch(t.Context(), app.Sh("git rev-parse "+c.tip))
			want.OK(t, err)
			want.Equal(t, held, c.held)
			want.Equal(t, app.Sh("git log -1 --format=%s visible"), c.at)
		})
	}
}
