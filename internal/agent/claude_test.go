package agent

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const claudeTestID = "7d1c0a52-3b1e-4f7a-9c55-0e8a6b2d4f10"

func claudeTestHome(t *testing.T) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("ANTHROPIC_MODEL", "")
	return home
}

func plantClaudeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCopyLinesDropsAnIncompleteLineAndOverwritesNothing(t *testing.T) {
	long := strings.Repeat("x", 3*transcriptBuffer)
	for _, edit := range []func([]byte) []byte{nil, func(line []byte) []byte { return line }} {
		for _, whole := range []string{"", "a\r\n\n" + long + "\nb\n" + long + "\n"} {
			dir := t.TempDir()
			plantClaudeFiles(t, dir, map[string]string{"source": whole + long})
			source := filepath.Join(dir, "source")
			target := filepath.Join(dir, "new", "target")
			if err := copyLines(source, target, edit); err != nil {
				t.Fatal(err)
			}
			if copyLines(source, target, edit) == nil {
				t.Error("an existing file was overwritten")
			}
			if got, err := os.ReadFile(target); err != nil || string(got) != whole {
				t.Errorf("copied %d bytes, want %d: %v", len(got), len(whole), err)
			}
		}
	}
}

func TestClaudeListTellsAProjectFromItsNeighbours(t *testing.T) {
	home := claudeTestHome(t)
	for i, dir := range []string{"app", "app/src", "app-src2", "apple"} {
		dir = filepath.Join(home, dir)
		plantClaudeFiles(t, dir, map[string]string{"file": ""})
		plantClaudeFiles(t, claudePath("projects", claudeFolder(dir)), map[string]string{
			string(rune('a'+i)) + claudeTestID[1:] + ".jsonl": `{"type":"user","message":{"content":"In ` + filepath.Base(dir) + `"},"cwd":"` + dir + "\"}\n",
			claudeTestID + ".jsonl":                           `{"type":"permission-mode","permissionMode":"plan"}` + "\n",
		})
	}
	all, err := claudeConversations{}.List(t.Context(), filepath.Join(home, "app"))
	var titles []string
	for _, c := range all {
		titles = append(titles, c.Title)
	}
	slices.Sort(titles)
	if err != nil || !slices.Equal(titles, []string{"In app", "In src"}) {
		t.Errorf("listed %q: %v", titles, err)
	}
}

func TestClaudeImportOnTheHostKeepsOnlyMessages(t *testing.T) {
	home := claudeTestHome(t)
	exportDir := t.TempDir()
	plantClaudeFiles(t, exportDir, map[string]string{
		claudeTestID + ".jsonl": `{"type":"user","cwd":"/workspace","slug":"../CLAUDE","permissionMode":"plan","sessionId":"` + claudeTestID + `"}
{"type":"attachment","attachment":{"type":"plan_mode_exit"}}
{"type":"attachment","attachment":{"type":"command_permissions","allowedTools":["from-the-box"]}}
{"type":"file-history-snapshot","snapshot":"from-the-box"}
from-the-box, and not JSON
`,
		"plan.md":                              "plan",
		"tasks/1.json":                         "{}",
		"sidecars/tool-results/a.txt":          "output",
		"sidecars/subagents/agent-a.jsonl":     `{"type":"user","permissionMode":"from-the-box"}` + "\n",
		"sidecars/subagents/agent-a.meta.json": "from-the-box",
		"sidecars/workflows/run.js":            "from-the-box",
	})
	c, err := claudeConversations{}.Import(t.Context(), exportDir, Destination{Dir: home, OnHost: true})
	if err != nil || c.ID == claudeTestID || c.PlanMode {
		t.Fatalf("imported %+v: %v", c, err)
	}
	var files []string
	err = fs.WalkDir(os.DirFS(claudePath()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files = append(files, strings.NewReplacer(c.ID, "ID", claudeFolder(home), "P").Replace(name))
		content, err := os.ReadFile(claudePath(name))
		for _, unwanted := range []string{"from-the-box", claudeTestID, "../", "/workspace"} {
			if strings.Contains(string(content), unwanted) {
				t.Errorf("%s holds %s", name, unwanted)
			}
		}
		return err
	})
	want := []string{"plans/agentbox-ID.md", "projects/P/ID/subagents/agent-a.jsonl", "projects/P/ID/tool-results/a.txt", "projects/P/ID.jsonl", "tasks/ID/1.json"}
	if err != nil || !slices.Equal(files, want) {
		t.Errorf("wrote %q, want %q: %v", files, want, err)
	}
}

func TestClaudeListsInvalidSettingsAsDropped(t *testing.T) {
	home := claudeTestHome(t)
	plantClaudeFiles(t, home, map[string]string{".claude/settings.json": `{"model": `, ".claude.json": `{"mcpServers": {"odd": {"args": 1}}}`})
	setup := gather(t, claude, home)
	if len(setup.Dropped) != 2 || !strings.Contains(setup.Dropped[0], "settings.json") || !strings.Contains(setup.Dropped[1], "server odd") {
		t.Errorf("dropped %q", setup.Dropped)
	}
}
