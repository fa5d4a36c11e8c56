package e2e

import (
	"testing"

	"agentbox/internal/rig"
)

// Such a program is linked against the host's C library, and has no guests beside it.
func TestPlainGoInstallWorks(t *testing.T) {
	t.Parallel()
	rig.Bubblewrap(t) // only on Linux is the program its own guest
	bin := rig.NewWorld(t).Root.Mkdir("bin")
	install := rig.Go(t, "install", "./cmd/agentbox")
	install.Env = append(install.Env, "GOBIN="+bin.Path)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("go install: %v\n%s", err, out)
	}

	rig.OnProviders(t, func(_ *testing.T, w *rig.World) {
		w.Install(bin.Join("agentbox"))
		app := w.Project("app")
		origin := w.ServeGitOverHTTP().Publish(app, "app")
		commit := app.Create("plain").Sh(commitFile("mine") + "; git push -q")
		app.AwaitRef("agentbox/plain", commit)
		origin.AwaitRef("agentbox/plain", commit)
	})
}
