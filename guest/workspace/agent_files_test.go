package workspace

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

func TestAgentFilesReplaceNoWork(t *testing.T) {
	dir := rig.NewWorld(t).Home.Mkdir("workspace")
	dir.Sh(`git init -q; echo git >tracked; git add .; git commit -qm start; echo checkpoint >stale; mkdir ../outside; ln -s ../outside linked
		echo /linked >>.git/info/exclude`)
	repo := git.Repo{Dir: dir.Path, GitDir: dir.Join(".git")}
	place := func(content string, replace bool) (kept string) {
		request := guestapi.AgentFiles{Replace: replace}
		for _, name := range []string{"tracked", "stale", "a [b]/changed", "linked/x"} {
			request.Files = append(request.Files, guestapi.File{Path: name, Content: []byte(content + "\n")})
		}
		names, err := placeInRepo(t.Context(), Workspace{Dir: dir.Path}, repo, request)
		want.OK(t, err)
		return strings.Join(names, ",")
	}
	const show = "cat tracked stale a*/changed; ls ../outside; git status --porcelain"

	want.Equal(t, place("first", true), "tracked,linked/x")
	want.Equal(t, dir.Sh(show), "git\nfirst\nfirst")
	dir.Sh("echo box >'a [b]/changed'")
	want.Equal(t, place("first", false), "tracked,linked/x")
	want.Equal(t, place("second", false), "tracked,a [b]/changed,linked/x")
	want.Equal(t, dir.Sh(show), "git\nsecond\nbox")
}
