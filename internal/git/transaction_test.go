package git

import (
	"context"
	"errors"
	"os"
	"testing"

	"agentbox/e2e/rig"
)

func TestATransactionThatHasBegunIsNotInterrupted(t *testing.T) {
	w := rig.NewWorld(t)
	app := w.Project("app")
	repo := Repo{Dir: app.Path, Environ: w.Environ()}.WithConfig("core.filesRefLockTimeout", "60000")
	app.Write(".git/refs/heads/b.lock", "")

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- UpdateRefs(ctx, repo, "create refs/heads/a HEAD", "create refs/heads/b HEAD") }()
	rig.Eventually(t, func() error {
		_, err := os.Stat(app.Join(".git/refs/heads/a.lock"))
		return err
	})
	cancel()
	app.Sh("rm .git/refs/heads/b.lock")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if err := UpdateRefs(ctx, repo, "create refs/heads/c HEAD"); !errors.Is(err, context.Canceled) {
		t.Errorf("one that had not begun ended with %v", err)
	}
	if got := app.Sh("ls .git/refs/heads | xargs"); got != "a b main" {
		t.Errorf("the branches are %q", got)
	}
}
