//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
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

func TestABoxRunsOnlyTheGuestBuiltWithTheProgram(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	digest := func(path string) string { return strings.Fields(w.Home.Run("cksum", path))[0] }
	running := `cksum <"$(command -v agentbox-ctl)" | cut -d' ' -f1`
	want.Equal(t, app.Create("own").Sh(running), digest(rig.Guest(t)))

	// The guest beside this copy is a Go program of another build.
	moved := w.Home.Mkdir("moved")
	w.Home.Run("cp", w.Binary(), moved.Join("agentbox"))
	w.Home.Run("cp", w.Binary(), moved.Join(filepath.Base(rig.Guest(t))))
	w.Home.Sh("echo stale >>moved/agentbox-linux-*")
	w.Install(moved.Join("agentbox"))
	want.Equal(t, app.Create("moved").Sh(running), digest(w.Binary()))
}
