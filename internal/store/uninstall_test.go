package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestUninstallRemovesOnlyWhatAgentboxWrote(t *testing.T) {
	s := At(t.TempDir())
	files := Files{Store: s, Providers: []string{"local"}}
	id := NewID()
	users := []string{"cache/pip/wheel", "credentials/aws", "notes.txt", "projects/shop/config.yaml", "providers/aws/main.tf", "saved/game.sav", "work/report/draft.md"}
	savedWork := []string{"saved/" + id + "/files.tar", "undo/0123456789abcdef/journal.json"}
	state := []string{
		"config.yaml", "audit/" + id + ".actions.jsonl.old", "credentials/claude-token", "projects/shop-0123456789abcdef/config.yaml",
		"providers/local/.guests/1", "work/" + id + "/work.lock",
	}
	for _, names := range [][]string{users, savedWork, state} {
		for _, name := range names {
			want.OK(t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
			want.OK(t, os.WriteFile(s.Path(name), nil, 0o600))
		}
	}
	left := func() (names []string) {
		want.OK(t, fs.WalkDir(os.DirFS(s.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		}))
		return names
	}

	want.OK(t, s.Add(t.Context(), Box{ID: id, Name: "late"}))
	want.Equal(t, errors.Is(files.RemoveState(t.Context()), ErrHasBoxes), true)
	want.OK(t, s.Remove(t.Context(), id))

	want.OK(t, files.RemoveState(t.Context()))
	want.Equal(t, len(left()), len(users)+len(savedWork))
	want.OK(t, files.RemoveSavedWork())
	want.Equal(t, left(), users)
	_, err := os.Stat(s.Path("audit"))
	want.Equal(t, os.IsNotExist(err), true)
}

func TestUninstallKnowsEachFolderThatTheProgramUses(t *testing.T) {
	known := []string{"providers", "state.lock"}
	for _, pattern := range slices.Concat(statePatterns, savedWorkPatterns) {
		top, _, _ := strings.Cut(pattern, "/")
		known = append(known, top)
	}
	use := regexp.MustCompile(`(?:(?:[sS]tore|\bstate|\bs)\.(?:Path|Dir)\(|"\.agentbox", )"([^"/]+)`)
	uses := 0
	want.OK(t, filepath.WalkDir("../..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := os.ReadFile(name)
		for _, match := range use.FindAllSubmatch(source, -1) {
			uses++
			if !slices.Contains(known, string(match[1])) {
				t.Errorf("%s uses %s, which has no pattern in uninstall.go", name, match[1])
			}
		}
		return err
	}))
	if uses == 0 {
		t.Error("the search finds no use of the store's folder")
	}
}
