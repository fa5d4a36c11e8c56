package schema

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestAWorktreeHasTheSettingsOfItsMainCheckout(t *testing.T) {
	w := rig.NewWorld(t)
	app := w.Project("app")
	app.Sh("git worktree add -q ../linked; mkdir ../pretender; cp ../linked/.git ../pretender")
	w.Root.Write(SettingsPath("state", app.Path), "box: {provider: local, image: main}")
	w.Root.Write(SettingsPath("state", w.Home.Join("linked")), "box: {image: own}")

	for folder, wanted := range map[string]string{"app": "local main", "linked": "local own", "pretender": BuiltIn().Provider + " " + BuiltIn().Image} {
		settings, err := LoadSettings(w.Root.Join("state"), w.Home.Join(folder), nil)
		want.OK(t, err)
		want.Equal(t, settings.Provider+" "+settings.Image, wanted)
	}
}
