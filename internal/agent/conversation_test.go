package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestClaudeFollowsAConversationIntoAWorktree(t *testing.T) {
	home := claudeTestHome(t)
	plantClaudeFiles(t, claudePath("projects", claudeFolder("/beside")), map[string]string{claudeTestID + ".jsonl": `{"type":"user","cwd":"/app"}
{"type":"relocated","relocatedCwd":"/beside"}
{"type":"worktree-state","worktreeSession":{"worktreePath":"/beside"}}
{"type":"user","cwd":"/beside","message":{"content":"relocated"}}
{"type":"assistant","cwd":"/beside/src","input":{"cwd":"/of-a-tool"}}
{"type":"user","cwd":"/of-a-subagent","isSidechain":true}
`})
	all, err := claude.Conversations.List(t.Context(), "/app", "/beside")
	if err != nil || len(all) != 1 || !all[0].Relocated {
		t.Fatalf("listed %+v: %v", all, err)
	}
	exportDir := t.TempDir()
	folders, err := claude.Conversations.Export(t.Context(), claudeTestID, exportDir)
	want.OK(t, err)
	want.Equal(t, folders, []string{"/app", "/beside", "/beside/src"})

	_, err = claude.Conversations.Import(t.Context(), exportDir, Destination{Dir: home})
	want.OK(t, err)
	copied, err := os.ReadFile(filepath.Join(claudePath("projects", claudeFolder(home)), claudeTestID+".jsonl"))
	want.OK(t, err)
	if strings.Count(string(copied), "\n") != 4 || strings.Contains(string(copied), "worktreePath") {
		t.Errorf("want the messages without the worktree, but got %s", copied)
	}
}

func TestCodexWorksWhereItsLastCommandRan(t *testing.T) {
	var folders codexFolders
	for _, line := range []string{
		`{"type":"session_meta","payload":{"cwd":"/app"}}`,
		`{"type":"event_msg","payload":{"item":{"cwd":"file:///my%20worktree"}}}`,
		`{"type":"turn_context","payload":{"cwd":"/app"}}`,
		`{"type":"event_msg","payload":{"item":{"cwd":"relative"}}}`,
	} {
		want.OK(t, folders.update([]byte(line)))
	}
	want.Equal(t, folders.all, []string{"/app", "/my worktree"})
}
