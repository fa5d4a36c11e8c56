//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// Both fixtures hold the same saved box. One has only refs, and the other has version 1 of the manifest.
// Their files are never edited.
const (
	storedRefs     = "testdata/stored/saved-refs/"
	storedManifest = "testdata/stored/saved-1/"
)

func storedShop(t *testing.T, w *rig.World, fixture string) rig.Dir {
	t.Helper()
	bundle, err := filepath.Abs(fixture + "shop.bundle")
	want.OK(t, err)
	shop := w.Home.Mkdir("shop")
	shop.Sh("git init -q; git fetch -q --update-head-ok " + bundle + " 'refs/*:refs/*'; git reset -q --hard")
	return shop
}

func expectStoredBox(t *testing.T, w *rig.World, shop rig.Dir) {
	t.Helper()
	expect(t, shop.Agentbox("ls", "--saved"), "cart")
	shop.Agentbox("restore", "-y", "cart", "--provider", "local")
	want.Equal(t, w.Box("cart").Sh(`git status --short --branch; git log --format=%s; git show :new.txt; git stash show -p | tail -1
		git tag; git branch --list side; cd tool; git status --short; git log --format=%s`),
		"## agentbox/cart\n M README.md\nAM new.txt\n?? loose.txt\n?? tool/\nFix the cart\nBegin\nstaged\n+stashed\ntried\n  side\n M tool.txt\nTool")
	expect(t, shop.Agentbox("diff", "cart"), "+fixed", "+loose")
	shop.AwaitRef("agentbox/cart", w.Box("cart").Sh("git commit -qm More; git rev-parse HEAD"))
}

func TestStoredRefsAreRestored(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	expectStoredBox(t, w, storedShop(t, w, storedRefs))
}

func TestStoredManifestIsReadWholeAndRestored(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	want.OK(t, os.CopyFS(w.Home.Join(".agentbox/saved"), os.DirFS(storedManifest+"saved")))
	files, err := filepath.Glob(w.Home.Join(".agentbox/saved/*/manifest.json"))
	want.OK(t, err)
	content, err := os.ReadFile(files[0])
	want.OK(t, err)
	decoder := json.NewDecoder(strings.NewReader(string(content)))
	decoder.DisallowUnknownFields()
	want.OK(t, decoder.Decode(&store.Manifest{}))
	want.OK(t, os.WriteFile(files[0], []byte(strings.ReplaceAll(string(content), "/home/user", w.Home.Path)), 0o600))

	expectStoredBox(t, w, storedShop(t, w, storedManifest))
	want.Equal(t, w.Box("cart").Sh("cat ideas.log key.pem; stat -c %a key.pem"), "ignored\nprivate\n600")
}
