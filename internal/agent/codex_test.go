package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	codexParent = "01a2aeff-ee58-7d12-8c0c-9eb23ca58ef3"
	codexChild  = "01a2af00-064d-7ae1-80e1-1a7e7b1e251c"
)

func writeCodexFile(t *testing.T, file, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func codexRolloutOf(id string) string {
	return rolloutPath("rollout-2026-01-02T03-04-05-" + id + ".jsonl")
}

func TestCodexImportOnTheHostKeepsHistoryAndDropsPermissions(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	message := func(text string) string {
		return `{"type":"event_msg","payload":{"type":"user_message","message":"` + text + `"}}` + "\n"
	}
	shared := `{"type":"session_meta","payload":{"id":"` + codexParent + `","cwd":"/app-two"}}` + "\n" + message("before")
	writeCodexFile(t, codexRolloutOf(codexParent), shared+message("elsewhere"))
	writeCodexFile(t, codexRolloutOf(codexChild), fmt.Sprintf(`{"type":"session_meta","payload":{"id":%q,"cwd":"/app/src","history_base":{"thread_id":%q,"end_byte_offset":%d}}}
{"type":"turn_context","payload":{"approval_policy":"never"}}
{"type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"approval_policy":"never"}}}
%s{"torn`, codexChild, codexParent, len(shared), message("after")))

	if all, err := codex.Conversations.List(t.Context(), "/app"); err != nil || len(all) != 1 || all[0].Title != "after" {
		t.Errorf("listed %v, %v", all, err)
	}
	exportDir := t.TempDir()
	if _, err := codex.Conversations.Export(t.Context(), "../*", exportDir); !errors.Is(err, errNoConversation) {
		t.Errorf("an unknown id gave %v", err)
	}
	if _, err := codex.Conversations.Export(t.Context(), codexChild, exportDir); err != nil {
		t.Fatal(err)
	}
	home, err := codex.Conversations.Import(t.Context(), exportDir, Destination{Dir: "/home", OnHost: true})
	if err != nil {
		t.Fatal(err)
	}
	chain, err := lineage(t.Context(), home.ID, codexSessions())
	if err != nil || len(chain) != 1 || chain[0].meta.Cwd != "/home" {
		t.Fatalf("imported as %v, %v", chain, err)
	}
	content, err := os.ReadFile(chain[0].file)
	for text, want := range map[string]bool{"before": true, "after": true, "elsewhere": false, "never": false, "torn": false} {
		if err != nil || strings.Contains(string(content), text) != want {
			t.Errorf("%q is there: %t, in %s (%v)", text, !want, content, err)
		}
	}

	if err := os.Remove(codexRolloutOf(codexParent)); err != nil {
		t.Fatal(err)
	}
	if _, err := codex.Conversations.Export(t.Context(), codexChild, t.TempDir()); err == nil || !strings.Contains(err.Error(), codexParent) {
		t.Errorf("a missing parent gave %v", err)
	}
}

func TestCodexSetupListsWhatItDrops(t *testing.T) {
	t.Setenv("CODEX_HOME", "")
	home := t.TempDir()
	for name, content := range map[string]string{
		"config.toml": `model = "kept-model"
notify = ["left"]
model_providers.mine.experimental_bearer_token = "left"
mcp_servers.docs = {command = "kept-server"}
mcp_servers.paid = {url = "https://example.com/left", bearer_token_env_var = "PAID"}
plugins."tool@shop".enabled = true
hooks.Stop = [{hooks = [{command = "~/left"}, {command = "kept-hook"}]}]`,
		"hooks.json":                         "{left",
		"agents/critic.toml":                 "name = 'kept-agent'\nshell_environment_policy.set.A = 'left'",
		"plugins/cache/shop/tool/1/notes.md": "kept-plugin",
		"skills/.system/own/SKILL.md":        "left",
		"skills/mine/SKILL.md":               "kept-skill",
	} {
		writeCodexFile(t, filepath.Join(home, ".codex", name), content)
	}
	s := gather(t, codex, home)
	var copied string
	for _, file := range s.Files[1:] { // The first is the note.
		copied += string(file.Content)
	}
	if strings.Count(copied, "kept-") != 6 || strings.Contains(copied, "left") {
		t.Errorf("copied:\n%s", copied)
	}
	for _, want := range []string{"notify", "server paid", "Stop hook", "hooks.json"} {
		if !strings.Contains(strings.Join(s.Dropped, "\n"), want) {
			t.Errorf("%s is not among %q", want, s.Dropped)
		}
	}
}
