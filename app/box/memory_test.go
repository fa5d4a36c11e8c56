package box

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
)

func TestMemoryComesBackWithoutLoss(t *testing.T) {
	const marker = "[A line with a secret stayed on the host.]\n"
	for name, c := range map[string]struct{ given, inBox, onHost, after string }{
		"both add":             {given: "a\n", inBox: "a\nbox\n", onHost: "a\nhost", after: "a\nhost\nbox\n"},
		"the box corrects":     {given: "a\nb\n", inBox: "a\nB\n", onHost: "a\nb\n", after: "a\nB\n"},
		"a secret stays":       {given: "a\n" + marker, inBox: "a\n" + marker + "box\n", onHost: "a\nsecret\n", after: "a\nsecret\nbox\n"},
		"the box drops it":     {given: "a\n" + marker, inBox: "box\n", onHost: "a\nsecret\n", after: "secret\nbox\n"},
		"saved on Windows":     {given: "a\r\n", inBox: "a\nbox\n", onHost: "\ufeffa\r\n", after: "\ufeffa\r\nbox\r\n"},
		"never given":          {inBox: "box\n", onHost: "secret\n", after: "secret\nbox\n"},
		"removed on the host":  {given: "a\n", inBox: "a\nbox\n", after: "a\nbox\n"},
		"unchanged in the box": {given: "a\n" + marker, inBox: "a\n" + marker, onHost: "b\n"},
		"emptied in the box":   {given: "a\n", onHost: "a\n"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			if c.onHost != "" {
				want.OK(t, os.WriteFile(filepath.Join(folder, "m.md"), []byte(c.onHost), 0o644))
			}
			change, err := planMemoryChange(folder, "m.md", guestapi.Memory{
				Files: map[string]string{"m.md": c.inBox},
				Base:  map[string]string{"m.md": c.given},
			})
			want.OK(t, err)
			want.Equal(t, change.after, c.after)
		})
	}
}

func TestMemoryOfABoxPicksNoHostPath(t *testing.T) {
	files := map[string]string{"fine.md": "x", "big.md": strings.Repeat("x", agent.MaxMemoryFile+1), "binary.md": "\x00"}
	for _, name := range []string{"../CLAUDE.md", "/etc/x.md", "a/../../x.md", ".git/x.md", "settings.json", "a\x1b[2J.md", "x.md\n", `a\b.md`} {
		files[name] = "x"
	}
	admitted := admitMemory(guestapi.Memory{Files: files})
	want.Equal(t, fmt.Sprint(slices.Collect(maps.Keys(admitted.Files))), "[fine.md]")
	want.Equal(t, len(admitted.Skipped), len(files)-1)

	folder := t.TempDir()
	want.OK(t, os.Symlink(t.TempDir(), filepath.Join(folder, "linked")))
	want.OK(t, os.Symlink("elsewhere", filepath.Join(folder, "link.md")))
	for _, name := range []string{"linked/x.md", "link.md"} {
		if _, err := planMemoryChange(folder, name, guestapi.Memory{Files: map[string]string{name: "x"}}); err == nil {
			t.Errorf("%s would be written through a link", name)
		}
	}
}

func TestABoxKeepsItsMemoryAndGetsTheHosts(t *testing.T) {
	updated := withHostMemory(guestapi.Memory{
		Base:  map[string]string{"both": "a\n", "host": "a\n", "deleted": "a\n"},
		Files: map[string]string{"both": "a\nbox\n", "host": "a\n", "own": "box\n"},
	}, map[string]string{"both": "a\nhost\n", "host": "b\n", "deleted": "a\n", "new": "host\n"})
	want.Equal(t, fmt.Sprintf("%q", updated.Files), `map["both":"a\nbox\nhost\n" "host":"b\n" "new":"host\n" "own":"box\n"]`)
	want.Equal(t, fmt.Sprintf("%q", updated.Base), `map["both":"a\nhost\n" "deleted":"a\n" "host":"b\n" "new":"host\n"]`)
}
