package teleport

import (
	"fmt"
	"os"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestEnvFilesAreFoundExceptInDependenciesAndBuildOutput(t *testing.T) {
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
		git init -q inner; echo .dev.vars >inner/.gitignore; touch inner/.dev.vars inner/.env
		git init -q a/module; echo .envrc >a/module/.gitignore; touch a/module/.envrc
		git -C a/module commit -q --allow-empty -m first; git add --no-warn-embedded-repo a/module`)
	project, err := Locate(t.Context(), dir.Path)
	want.OK(t, err)
	find := func() []string {
		ignored, err := project.ListIgnored(t.Context(), state)
		want.OK(t, err)
		return EnvFiles(state, project.Root, ignored)
	}
	expected := []string{".env", "a/b/c/.streamlit/secrets.toml", "a/module/.envrc", "build/.env", "inner/.dev.vars"}
	want.Equal(t, find(), expected)
	repos, err := project.Repos(t.Context(), state, "box")
	want.OK(t, err)
	ignored, err := ListIgnoredIn(t.Context(), repos)
	want.OK(t, err)
	want.Equal(t, EnvFiles(state, project.Root, ignored), expected)

	// Only the start of a large ignored folder is read.
	for n := range maxFolderEntries + 1 {
		want.OK(t, os.Link(dir.Join(".env"), dir.Join(fmt.Sprintf("data/sets/.env.%d", n))))
	}
	want.Equal(t, len(find()), len(expected)+maxFolderEntries)
}
