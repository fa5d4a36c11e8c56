package sshconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func configAt(t *testing.T, state string) (Config, Entries) {
	c := Config{Store: store.At(state), Program: "/usr/bin/agentbox"}
	entries, err := c.Entries()
	want.OK(t, err)
	return c, entries
}

func TestRemoveRestoresTheUsersFile(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	c, entries := configAt(t, "/state/100% [mine]")
	other, _ := configAt(t, "/state/100% [mine] too")
	boxes := []store.Box{{Name: "Fix"}, {Name: "two"}}
	pasted, err := c.Render(boxes)
	want.OK(t, err)
	others, err := other.Render(boxes)
	want.OK(t, err)
	parts := []string{"Host work\n  User me\n", "\n", "# a comment\n", "Match all\n\tForwardAgent no\n", "Host mine.agentbox\n  User me\n", others}

	rapid.Check(t, func(t *rapid.T) {
		own := rapid.SliceOfN(rapid.SampledFrom(parts), 0, 6).Draw(t, "own")
		at := rapid.IntRange(0, len(own)).Draw(t, "at")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
		saved := func(s string) string { return strings.ReplaceAll(s, "\n", lineEnd) }

		config := entries.include.Line + "\n\n" + strings.Join(own[:at], "") + pasted + strings.Join(own[at:], "")
		if got := entries.without(saved(config)); got != saved(strings.Join(own, "")) {
			t.Fatalf("from\n%s\nit left\n%s", config, got)
		}
	})
}

func TestRemoveKeepsALinkAndDeletesAFileThatHeldNothingElse(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	_, entries := configAt(t, "/state")

	want.OK(t, entries.include.Add())
	want.OK(t, entries.Remove())
	_, err := os.Lstat(entries.File())
	want.Equal(t, os.IsNotExist(err), true)

	dotfile := filepath.Join(home, "dotfile")
	want.OK(t, os.WriteFile(dotfile, []byte("Host work"), 0o640))
	want.OK(t, os.Symlink(dotfile, entries.File()))
	want.OK(t, entries.include.Add())
	present, err := entries.Present()
	want.OK(t, err)
	want.Equal(t, present, true)
	want.OK(t, entries.Remove())

	content, err := os.ReadFile(dotfile)
	want.OK(t, err)
	want.Equal(t, string(content), "Host work")
	info, err := os.Stat(dotfile)
	want.OK(t, err)
	want.Equal(t, info.Mode(), 0o640)
	_, err = os.Readlink(entries.File())
	want.OK(t, err)
}
