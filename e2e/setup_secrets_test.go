//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

func TestOnlyTheUserLetsAnMCPServersSecretsIn(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	w.ServeModel()
	app := w.Project("app")
	named := rig.MadeUp("named")
	other := rig.MadeUp("other")
	w.Setenv("LEDGER_LOGIN", named)
	w.Home.Write(".codex/config.toml", fmt.Sprintf(`[mcp_servers]
		ledger = {url = "https://ledger.example/mcp", bearer_token_env_var = "LEDGER_LOGIN"}
		tracker = {command = "true", env = {TENANT = %q}}`, other))
	app.Write("agentbox.yaml", "defaults:\n  box: {allowMcpServers: [ledger, tracker]}\n")
	launch := func(name string) rig.Result {
		return app.TryAgentbox("codex", "-y", "-n", name, "--provider", "local", "--", "exec", "--help")
	}

	launch("closed").Fails(0, "MCP server ledger", "MCP server tracker", "agentbox config set box.allowMcpServers")
	expectNowhere(t, w.Box("closed"), named, other)

	app.Agentbox("config", "set", "box.allowMcpServers", "[ledger, trakcer]")
	launch("open").Fails(0, "MCP server tracker", `box.allowMcpServers names "trakcer"`)
	expect(t, w.Box("open").Sh("codex mcp get ledger --json"), "Bearer "+named)
	expectNowhere(t, w.Box("open"), other)
}

func TestADenyRuleWithoutItsSecretStillDenies(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t, "app")
	token := "npm_" + strings.Repeat("x7Kq2Vb9Lm4Zt8Rc1W", 2)
	u.Home.Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(mkdir `+token+` denied:*)"]}}`)
	u.app.Agentbox("claude", "-y", "-n", "ruled", "--provider", "local", "--", "-p", "@@sh mkdir any denied @@sh mkdir allowed @@say Done.")
	u.Box("ruled").Sh("test -d allowed; test ! -e denied")
	expectNowhere(t, u.Box("ruled"), token)
}
