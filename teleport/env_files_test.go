package teleport

import (
	"fmt"
	"os"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestEnvFilesAreFoundInSmallAndLargeProjects(t *testing.T) {
	w := rig.NewWorld(t)
	t.Setenv("HOME", w.Home.Path)
	t.Setenv("AGENTBOX_HOME", w.Home.Join(".agentbox"))
	state, err := store.Open()
	want.OK(t, err)
	dir := w.Root.Mkdir("project")
	dir.Sh(`git init -q; printf '%s\n' '.env*' /data /dist /trees '.streamlit' >.gitignore
		mkdir -p a/b/c/.streamlit build dist/app node_modules/a trees/stale data/sets .env.folder
		touch .env .env.example a/b/c/.streamlit/secrets.toml build/.env dist/app/.env node_modules/a/.env trees/stale/.env
		git add -f .env.example; echo 'gitdir: /gone' >trees/stale/.git
		git init -q inner; echo .dev.vars >inner/.gitignore; touch inner/.dev.vars inner/.env`)
	project, err := Locate(t.Context(), dir.Path)
	want.OK(t, err)
	find := func() []string {
		candidates, err := EnvCandidates(t.Context(), state, project)
		want.OK(t, err)
		found, err := IgnoredEnvFiles(t.Context(), state, project, candidates)
		want.OK(t, err)
		return found
	}
	expected := []string{".env", "a/b/c/.streamlit/secrets.toml", "build/.env", "inner/.dev.vars"}
	want.Equal(t, find(), expected)

	// The inner repository has had git asked about the folders. Of one that is ignored, only the start is read.
	for n := range entriesPerRead + 1 {
		want.OK(t, os.Link(dir.Join(".env"), dir.Join(fmt.Sprintf("data/sets/.env.%d", n))))
	}
	want.Equal(t, len(find()), len(expected)+entriesPerRead)
}
