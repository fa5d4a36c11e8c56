package fork

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
	"agentbox/internal/ondisk"
)

// newWorktrees makes the project app with linked worktrees, of which one is deleted and one is now another repository.
func newWorktrees(t *testing.T) (home rig.Dir) {
	w := rig.NewWorld(t)
	t.Setenv("HOME", w.Home.Path)
	w.Project("app").Sh(`for dir in .claude/worktrees/inner ../beside ../deleted ../reused; do git worktree add -q --detach $dir; done
		rm -r ../deleted ../reused; git init -q ../reused; git init -q ../other; ln -s ../other link; ln -s beside ../alias`)
	return w.Home
}

func TestAConversationPicksOnlyWorktreesOfItsRepository(t *testing.T) {
	home := newWorktrees(t)
	for _, c := range []struct{ here, folders, root, missed string }{
		{here: "app", folders: "", root: "app"},
		{here: "app", folders: "app/src", root: "app"},
		{here: "app", folders: "app app/.claude/worktrees/inner/src", root: "app/.claude/worktrees/inner"},
		{here: "app", folders: "app beside other", root: "beside"},
		{here: "app", folders: "beside /workspace/src", root: "beside"},
		{here: "app", folders: "alias", root: "beside"},
		{here: "app", folders: "beside/removed", root: "beside"},
		{here: "beside", folders: "app", root: "beside"},
		{here: "app", folders: "beside app", root: "app", missed: "has left the worktree"},
		{here: "app", folders: "beside deleted", root: "app", missed: "deleted is gone"},
		{here: "app", folders: "app/.claude/worktrees/pruned", root: "app", missed: "pruned is gone"},
		{here: "app", folders: "app pruned", root: "app", missed: "pruned is gone"},
		{here: "app", folders: "beside temporary", root: "beside", missed: "temporary is gone"},
		{here: "app", folders: "reused", root: "app", missed: "reused is gone"},
		{here: "app", folders: "other", root: "app", missed: "no worktree of this repository"},
		{here: "app", folders: "app/link", root: "app", missed: "no worktree of this repository"},
	} {
		checkouts, err := FindCheckouts(t.Context(), home.Join(c.here))
		want.OK(t, err)
		var folders []string
		for folder := range strings.FieldsSeq(c.folders) {
			folders = append(folders, ondisk.Absolute(home.Path, folder))
		}
		got := checkouts.SourceOf(t.Context(), folders)
		if got.Root != home.Join(c.root) || !strings.Contains(got.Missed, c.missed) || (got.Missed == "") != (c.missed == "") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestWhichCheckoutOwnsAConversation(t *testing.T) {
	for _, c := range []struct {
		here, folders   string
		relocated, want bool
	}{
		{here: "/app", folders: "/app/src", want: true},
		{here: "/app", folders: "/beside"},
		{here: "/app", folders: "/beside", relocated: true, want: true},
		{here: "/app", folders: "/app /beside", want: true},
		{here: "/beside", folders: "/app /beside", want: true},
		{here: "/beside", folders: "/app", relocated: true},
	} {
		checkouts := Checkouts{Here: c.here, Main: "/app", Linked: []string{"/beside"}}
		found := Found{Conversation: agent.Conversation{Folders: strings.Fields(c.folders), Relocated: c.relocated}}
		if got := checkouts.owns(found); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
