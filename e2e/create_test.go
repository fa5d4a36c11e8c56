//go:build e2e

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"agentbox/e2e/rig"
)

// expectNoTrace requires that no box exists in the store, at the provider or in the repository.
func expectNoTrace(t *testing.T, w *rig.World, app rig.Dir) {
	t.Helper()
	if boxes := w.Boxes(); len(boxes) > 0 {
		t.Errorf("boxes are left: %v", boxes)
	}
	if containers := w.Leftovers("container"); len(containers) > 0 {
		t.Errorf("containers are left: %v", containers)
	}
	if refs := app.Sh("git for-each-ref refs/agentbox refs/heads/agentbox"); refs != "" {
		t.Errorf("refs are left:\n%s", refs)
	}
	if files := w.Home.Sh("find .agentbox -name workspace -o -path '*/work/*' -o -path '*/state/*.json'"); files != "" {
		t.Errorf("files are left:\n%s", files)
	}
}

// beforePacking runs a script each time that the host's git is about to pack history, which is
// in the middle of a create. The returned function removes the script.
func beforePacking(t *testing.T, w *rig.World, script string) (undo func()) {
	t.Helper()
	wrapper := w.Home.Write("bin/git", "#!/bin/sh\n"+
		`case " $* " in *" pack-objects "*) `+script+" ;; esac\n"+
		"exec "+w.Home.Sh("command -v git")+` "$@"`+"\n")
	w.AddPath(w.Home.Join("bin"))
	return func() { w.Home.Run("rm", wrapper) }
}

func TestInterruptedCreateLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			rig.OnProviders(t, func(t *testing.T, w *rig.World) {
				app := w.Project("app")
				undo := beforePacking(t, w, "touch "+w.Home.Join("packing")+"; exec sleep 100")
				var stderr strings.Builder
				create := app.Command(w.Binary(), "create", "-y", "-n", "half", "--provider", w.Provider)
				create.Stderr = &stderr
				if err := create.Start(); err != nil {
					t.Fatal(err)
				}
				rig.Eventually(t, func() error {
					_, err := os.Stat(w.Home.Join("packing"))
					return err
				})
				if err := create.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				if err := create.Wait(); err == nil {
					t.Fatalf("the interrupted create succeeded: %s", &stderr)
				}
				expectNoTrace(t, w, app)

				undo()
				app.Create("half").Sh("test -e README.md")
			})
		})
	}
}

// The relay waits a second before it cleans up after a killed create, and refs are named after the box.
func TestCleanupOfAKilledCreateKeepsTheNextBoxOfItsName(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	packing := w.Home.Join("packing")
	app.Create("other") // This starts the relay.
	undo := beforePacking(t, w, "touch "+packing+"; while test -e "+packing+"; do sleep 0.05; done; exit 1")
	create := app.Command(w.Binary(), "create", "-y", "-n", "x", "--provider", w.Provider)
	if err := create.Start(); err != nil {
		t.Fatal(err)
	}
	awaitSh(t, app, "test -e "+packing+"; git rev-parse agentbox/x; sleep 0.2")
	_ = create.Process.Kill()
	_ = create.Wait()
	undo()

	app.Sh("rm " + packing + "; sleep 0.3; agentbox destroy -y x || true")
	awaitSh(t, app, "! agentbox status x")
	app.Create("x")
	app.Sh("sleep 2; git rev-parse agentbox/x refs/agentbox/x/start --")
}

func TestFailedCreateLeavesNothing(t *testing.T) {
	t.Parallel()
	rig.OnProviders(t, func(t *testing.T, w *rig.World) {
		app := w.Project("app")
		beforePacking(t, w, "echo the disk is full >&2; exit 1")
		app.TryAgentbox("create", "-y", "--provider", w.Provider).Fails(1, "the disk is full")
		expectNoTrace(t, w, app)
	})
}

func TestWithoutAnEngineTheLocalProviderIsUsed(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	result := w.Project("app").TryAgentbox("create", "-y", "-n", "spare")
	if result.Code != 0 || !strings.Contains(result.Stderr, "local") {
		t.Fatalf("want a line about the local provider, but %v", result)
	}
	if provider := w.Box("spare").Status().Provider; provider != "local" {
		t.Errorf("the provider is %q", provider)
	}
}

func TestWithoutBubblewrapCreateSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	app := w.Project("app")
	onlyGit := w.Home.Mkdir("bin")
	onlyGit.Sh(`ln -s "$(command -v git)" .`)
	app.Try("env", "PATH="+onlyGit.Path, w.Binary(), "create", "-y", "--provider", "local").Fails(1, "install bubblewrap")
	app.Try("env", "PATH="+onlyGit.Path, w.Binary(), "create", "-y").Fails(1, "Docker", "bubblewrap")
	expectNoTrace(t, w, app)
}

func TestBoxStaysWithItsEngine(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	box := w.Project("app").Create("loyal")
	w.Home.Agentbox("relay", "stop")
	elsewhere := "DOCKER_HOST=unix://" + w.Root.Join("another.sock")
	if got := w.Home.Run("env", elsewhere, "agentbox", "shell", box.Name, "--", "echo", "here"); got != "here" {
		t.Errorf("the box said %q", got)
	}
}

func TestBoxWhoseEngineIsGoneCanBeForgotten(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	app := w.Project("app")
	commit := app.Create("lost").Sh("git commit -q --allow-empty -m kept; git rev-parse HEAD")
	app.AwaitRef("agentbox/lost", commit)
	app.TryAgentbox("destroy", "-y", "--forget").Fails(1, "without --forget")

	app.Agentbox("relay", "stop")
	app.Sh(`sed -i.bak "s#${DOCKER_HOST#unix://}#$HOME/gone.sock#" ~/.agentbox/state/*.json; rm ~/.agentbox/state/*.bak`)
	expect(t, app.Agentbox("ls"), "unreachable")
	app.TryAgentbox("destroy", "-y").Fails(1, "--forget")
	app.Agentbox("destroy", "-y", "--forget")
	app.AwaitRef("agentbox/lost", commit)
	expect(t, app.Agentbox("prune", "-y"), "with no record")
}
