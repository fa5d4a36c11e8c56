//go:build e2e

package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/app/queue"
	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// stored holds what a user had with each version of the formats. Its files are never edited.
const stored = "testdata/stored/1/"

func TestStoredRecordsAreReadWhole(t *testing.T) {
	t.Parallel()
	for pattern, record := range map[string]any{
		"state/*": &store.Box{}, "checkpoints/*": &store.Checkpoint{}, "answers/*": &store.Answers{}, "usage/*": &store.Usage{},
		"audit/*": &store.AuditEvent{}, "work/*/outbox/*": &store.MessageBody{}, "work/*/loop.json": &queue.Plan{},
	} {
		files, _ := filepath.Glob(stored + "home/" + pattern)
		if len(files) == 0 {
			t.Errorf("there is no fixture for %s", pattern)
		}
		for _, name := range files {
			file, err := os.Open(name)
			want.OK(t, err)
			decoder := json.NewDecoder(file)
			decoder.DisallowUnknownFields()
			want.OK(t, decoder.Decode(record))
			want.OK(t, file.Close())
		}
	}
}

func TestStoredStateOpensAndItsTaskRuns(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "docker")
	w.ServeModel().On("Fix the cart", "sh git add prd.json; git commit -m Fix", "say Fixed.")
	home := os.DirFS(stored + "home")
	want.OK(t, fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(home, name)
		w.Home.Write(".agentbox/"+name, strings.NewReplacer("/home/user", w.Home.Path, "unix:///var/run/docker.sock", rig.Docker(t)).Replace(string(content)))
		return err
	}))
	bundle, err := filepath.Abs(stored + "shop.bundle")
	want.OK(t, err)
	shop := w.Home.Mkdir("shop")
	shop.Sh("git init -q; git fetch -q --update-head-ok " + bundle + " 'refs/*:refs/*'; git reset -q --hard")

	expect(t, shop.Agentbox("ls"), "shop-512e6e", "demo", "queued")
	expect(t, shop.Agentbox("checkpoint", "ls"), "ready")
	expect(t, shop.Agentbox("status", "--tasks"), "0 of 2 tasks done, at iteration 2")
	expect(t, shop.Agentbox("usage", "--csv"), "shop-512e6e", ",2,20,10,0,0,30")
	expect(t, shop.Agentbox("audit", "--all"), "/v1/messages")
	expect(t, shop.Agentbox("queue", "rank"), shop.Path)
	shop.Agentbox("queue", "limit", "1")
	expect(t, shop.Agentbox("queue", "wait", "later"), "done", "high")
	expect(t, shop.Sh("git show agentbox/later:prd.json"), "Add one missing test")
}
