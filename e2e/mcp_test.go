//go:build full

package e2e

import (
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentbox/e2e/rig/mockmodel"
	"agentbox/e2e/rig/want"
)

func TestClaudeDelegatesThroughMCP(t *testing.T) {
	t.Parallel()
	w, model, app := withAgents(t, "docker")
	onHost := func(argv ...string) string {
		t.Helper()
		argv = w.Offline(model, argv...)
		return app.Run(argv[0], argv[1:]...)
	}
	for range 2 {
		expect(t, onHost("agentbox", "install", "--skills-only", "--mcp"), "Claude Code can", "Codex can", "OpenCode can")
	}
	app.Create("users-own")
	model.On("^Write a poem", "sh echo roses >poem.txt", "say It rhymes.")
	model.On("^Another verse", "say Violets.")

	const call = " @@tool mcp__agentbox__"
	const poet = ` {"task": "poet"}`
	want.Equal(t, onHost("claude", "--dangerously-skip-permissions", "-p",
		call+`start_task {"name": "poet", "agent": "codex", "model": "small-one", "prompt": "Write a poem"}`+
			call+`wait_for_task {"task": "poet", "timeout_seconds": 90}`+call+"read_diff"+poet+
			call+`send_follow_up {"task": "poet", "text": "Another verse"}`+call+"wait_for_task"+poet+call+"list_tasks {}"+
			call+`destroy_task {"task": "users-own"}`+call+"destroy_task"+poet+" @@say Delegated."), "Delegated.")
	for _, result := range []string{"It rhymes.", "+roses", "Violets.", "no delegated task is named", "refs/agentbox-saved/"} {
		if !model.Received(mockmodel.Result, result) {
			t.Errorf("Claude Code was not told %q", result)
		}
	}
	expect(t, app.Agentbox("usage", "poet"), "small-one")
	want.Equal(t, len(w.Boxes()), 1)
}

func TestMCPStartsLoopsAndCannotApproveOrRank(t *testing.T) {
	t.Parallel()
	_, model, app := withAgents(t, "local")
	model.On("Win", "sh touch won", "say "+signal)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: app.Command("agentbox", "mcp")}, nil)
	want.OK(t, err)
	defer session.Close()
	call := func(name, arguments string) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*sdk.TextContent).Text
	}
	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		want.OK(t, err)
		names = append(names, tool.Name)
	}
	want.Equal(t, names, []string{"destroy_task", "list_tasks", "read_diff", "read_result", "send_follow_up", "start_loop", "start_task", "wait_for_task"})
	expect(t, call("start_task", `{"prompt": "x", "priority": "urgent"}`), "unexpected additional properties")
	expect(t, call("start_loop", `{"prd": "../outside.json"}`), "not in the project")
	app.Sh("echo .dev.vars >>.git/info/exclude; echo A=1 >.dev.vars")
	expect(t, call("start_loop", `{"goal": "Win", "name": "loop", "agent": "codex"}`), "stay on this machine: .dev.vars")
	expect(t, call("wait_for_task", `{"task": "loop", "timeout_seconds": 90}`), `"state":"done"`)
	expect(t, call("read_result", `{"task": "loop"}`), "1 of 1 task done")
	want.Equal(t, app.Sh("git ls-tree --name-only agentbox/loop won"), "won")
}
