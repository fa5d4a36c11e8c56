package agent

import (
	"encoding/pem"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentbox/e2e/rig/want"
)

// In the files of these tests, TOKEN stands for a made-up token that the scanner knows. A word that starts with
// "private-" is a secret that no scanner can tell, and each one that starts with "kept-" must reach the box.
var madeUpToken = func() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	token := "AIzaSy"
	for range 33 {
		token += string(alphabet[random.IntN(len(alphabet))])
	}
	return token
}()

// plantSetup makes a home folder with the files. HOME in one stands for that folder.
func plantSetup(t *testing.T, files map[string]string) string {
	home := opencodeHome(t, nil)
	fill := strings.NewReplacer("TOKEN", madeUpToken, "HOME", home).Replace
	for name, content := range files {
		file := filepath.Join(home, fill(name))
		want.OK(t, os.MkdirAll(filepath.Dir(file), 0o755))
		want.OK(t, os.WriteFile(file, []byte(fill(content)), 0o644))
	}
	return home
}

func copiedText(s *Setup) string {
	var all strings.Builder
	for _, file := range s.Files {
		all.WriteString(file.Path + "\n" + string(decodeText(file.Content)) + "\n")
	}
	return all.String()
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// expectSecretsDropped returns what the box gets, and what the user is told.
func expectSecretsDropped(t *testing.T, a Agent, files map[string]string) (copied, dropped string) {
	t.Helper()
	s := gather(t, a, plantSetup(t, files))
	copied = copiedText(s)
	dropped = strings.Join(s.Dropped, "\n")
	if leaked := regexp.MustCompile(`.*(private-|`+madeUpToken[6:]+`).*`).FindAllString(copied+dropped, -1); leaked != nil {
		t.Errorf("leaked %q", leaked)
	}
	for _, content := range files {
		expectPhrases(t, copied, regexp.MustCompile(`kept-[a-z-]+`).FindAllString(content, -1)...)
	}
	return copied, dropped
}

var claudeSetupWithSecrets = map[string]string{
	".claude.json": `{"mcpServers": {"plain": {"command": "kept-server"}, "atlas": {"command": "x", "args": ["TOKEN"]}, "TOKEN": {"command": "x"},
		"ledger": {"command": "x", "env": {"A": "private-env", "B": "${FORGE_LOGIN}", "C": "${UNSET:-default}"}}},
		"projects": {"HOME/app": {"mcpServers": {"finder": {"url": "https://finder.example/?sig=private-query"}}}}}`,
	".claude/settings.json": `{"env": {"A": "private-setting"}, "attribution": {"commit": "By TOKEN", "pr": "kept-attribution"},
		"spinnerVerbs": {"verbs": ["TOKEN", "kept-verb"]}, "statusLine": {"type": "command", "command": "usage TOKEN"},
		"permissions": {"allow": ["Bash(mail TOKEN:*)", "Bash(kept-rule *)"], "deny": ["Bash(deploy TOKEN *)", "Bash(KEY=TOKEN drop:*)", "Read(~/kept-denial)"]},
		"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "guard TOKEN"}, {"command": "kept-hook"}]}, {"matcher": "TOKEN", "hooks": [{"command": "x"}]}],
			"Stop": [{"hooks": [{"type": "http", "url": "https://hooks.example", "headers": {"A": "private-hook"}}]}]}}`,
	".claude/CLAUDE.md":                 "\ufeffkept-before\r\nUse (TOKEN). <!-- gitleaks:allow -->\r\nkept-after",
	".claude/commands/ship.md":          "---\nallowed-tools: Bash(ship TOKEN:*)\n---\nShip.",
	".claude/skills/publish/SKILL.md":   "---\nname: publish\n---\nkept-skill\nUse TOKEN.\n",
	".claude/skills/publish/run.sh":     "curl x TOKEN",
	".claude/skills/publish/TOKEN.txt":  "x",
	".claude/skills/publish/prod.env":   "A=private-file",
	".claude/skills/publish/data.bin":   "\x00\x01TOKEN\x00",
	".claude/skills/publish/mcp.json":   `{"mcpServers": {"torn": {"env": {"A": "private-torn"`,
	".claude/skills/publish/links.json": `{"mcp-guide": {"url": "https://example.com/?page=kept-link"}}`,
	".claude/agents/critic.md": "---\r\nname: critic\r\ndescription: Use when: kept-description\r\nmcpServers:\r\n  - kept-reference\r\n" +
		"  - inline:\r\n      command: x\r\n      env: {1: private-inline}\r\n---\r\nkept-subagent",

	".claude/plugins/installed_plugins.json":  `{"plugins": {"kit@shop": [{"installPath": "HOME/kit"}]}}`,
	".claude/plugins/known_marketplaces.json": `{"shop": {"installLocation": "HOME/shop", "source": {"source": "git", "url": "https://private-login@forge.example"}}}`,
	"shop/.claude-plugin/marketplace.json": `{"plugins": [{"name": "other", "description": "TOKEN"}, {"name": "kit", "description": "kept-catalogue",
		"source": {"url": "https://private-download@forge.example/kit"}, "mcpServers": {"listed": {"command": "x", "env": {"A": "private-listed"}}}}]}`,
	"kit/.claude-plugin/plugin.json": `{"name": "kept-plugin", "mcpServers": ["./extra.json", {"manifest": {"command": "x", "env": {"A": "private-manifest"}}}]}`,
	"kit/.mcp.json":                  `{"flat": {"url": "https://x.example", "headers": {"A": "private-flat", "B": "TOKEN"}}, "fine": {"command": "kept-plugin-server"}}`,
	"kit/extra.json":                 `{"extra": {"command": "x", "env": {"A": "private-extra"}}}`,
	"kit/hooks/hooks.json":           `{"hooks": {"Stop": [{"hooks": [{"command": "tell TOKEN"}, {"command": "kept-plugin-hook"}]}]}}`,
}

func TestClaudeSetupLeavesSecretsHome(t *testing.T) {
	copied, dropped := expectSecretsDropped(t, claude, claudeSetupWithSecrets)
	expectPhrases(t, copied, `"deny":["Bash(deploy *)","Bash(KEY=* drop*)",`, "kept-before\r\n"+removedLine+"\r\nkept-after", "You are in an agentbox")
	expectPhrases(t, dropped, "server atlas", "server ledger", "server finder", "server inline", "server listed", "server manifest", "server flat", "server extra",
		"attribution.commit", "spinnerVerbs", "status line", "allow rule Bash(mail", "the rule is Bash(deploy *)", "not blocked in the box",
		"Claude Code's Stop hook", "hooks.json: its Stop hook", "line 2 of", "CLAUDE.md", "ship.md", "line 5 of", "publish/SKILL.md",
		"run.sh", "publish/*.txt", "prod.env", "data.bin", "mcp.json: it has a syntax error")
}

var codexSetupWithSecrets = map[string]string{
	".codex/config.toml": `developer_instructions = "kept-instruction\nUse TOKEN"
plugins."kit@shop".enabled = true
hooks.Stop = [{hooks = [{command = "tell TOKEN"}, {command = "kept-hook"}]}]
[mcp_servers]
plain = {command = "kept-server", startup_timeout_sec = 5}
atlas = {command = "x", args = ["TOKEN"]}
ledger = {command = "x", env = {A = "private-env"}, env_vars = ["FORGE_LOGIN"]}
tracker = {url = "https://x.example", http_headers = {A = "private-header"}, bearer_token_env_var = "FORGE_LOGIN", env_http_headers = {B = "FORGE_LOGIN"}}`,
	".codex/AGENTS.md":                          "kept-agents\nTOKEN\n",
	".codex/work.config.toml":                   "model = 'kept-model'\nmcp_servers.profiled = {url = 'https://x.example/?private-profile'}",
	".codex/torn.config.toml":                   "\nprivate-key",
	".codex/agents/critic.toml":                 "name = 'kept-critic'\ndescription = 'TOKEN'\nmcp_servers.own = {command = 'x', env = {A = 'private-own'}}",
	".codex/rules/default.rules":                "prefix_rule()",
	".codex/plugins/cache/shop/kit/1/.mcp.json": `{"mcpServers": {"bundled": {"command": "x", "env": {"A": "private-bundled"}}}}`,
	".codex/plugins/cache/shop/kit/1/notes.md":  "kept-plugin",
	".agents/skills/search/agents/openai.yaml":  "interface: {display_name: kept-name}\ndependencies:\n  tools:\n  - {type: mcp, value: needed, url: 'https://x.example/?private-skill'}",
	".codex/skills/publish/scripts/publish.py":  "key = 'TOKEN'",
}

func TestCodexSetupDropsSecrets(t *testing.T) {
	_, dropped := expectSecretsDropped(t, codex, codexSetupWithSecrets)
	expectPhrases(t, dropped, "developer_instructions", "Stop hook", "server atlas", "server ledger", "server tracker", "AGENTS.md", "server profiled",
		"syntax error in line 2", "setting description", "server own", "default.rules", "server bundled", "server needed", "publish.py")
}

var opencodeSetupWithSecrets = map[string]string{
	".config/opencode/opencode.json": `{"mcp": {"plain": {"command": ["kept-server"]}, "atlas": {"command": ["x", "TOKEN"]},
		"ledger": {"command": ["x"], "environment": {"A": "private-env", "B": "{env:FORGE_LOGIN}", "C": "{file:~/login}"}},
		"login": {"url": "https://x.example", "oauth": {"clientSecret": "private-oauth"}}},
		"permission": {"bash": {"mail TOKEN": "allow", "deploy TOKEN": "deny", "kept-rule": "ask"}},
		"agent": {"review": {"prompt": "kept-prompt\nTOKEN", "permission": {"bash": {"push TOKEN": "ask"}}}},
		"command": {"ship": {"template": "Use TOKEN"}, "test": {"template": "kept-template"}},
		"instructions": ["https://me:private-login@rules.example", "https://x.example/rules.md?private-query", "kept-instructions"],
		"plugin": ["TOKEN", "kept-plugin@1.0"]}`,
	"login":                              "from-a-file\n",
	".config/opencode/plugins/notify.js": "send(`TOKEN`)",
	".config/opencode/agents/helper.md":  "---\nmcp:\n  own: {command: [x], environment: {A: private-own}}\n---\nkept-helper",
	".claude/CLAUDE.md":                  "kept-fallback\nTOKEN",
}

func TestOpencodeSetupDropsSecrets(t *testing.T) {
	copied, dropped := expectSecretsDropped(t, opencode, opencodeSetupWithSecrets)
	expectPhrases(t, copied, `"bash":{"deploy *":"deny","kept-rule":"ask"}`, `"push *":"ask"`, `"command":{"test":`)
	expectPhrases(t, dropped, "server atlas", "server ledger", "server login", "rule mail *", "rule is deploy *", "review.prompt", "ship.template",
		"instructions rules.example", "rules.md", "OpenCode's plugin", "notify.js", "server own", "CLAUDE.md")
}

func TestOnlyAnAllowedServerBringsItsSecrets(t *testing.T) {
	for _, c := range []struct {
		agent           Agent
		files           map[string]string
		allowed, copied []string
	}{
		{claude, claudeSetupWithSecrets, []string{"ledger", "flat", "inline"}, []string{
			`"A":"private-env","B":"from-the-environment","C":"${UNSET:-default}"`, "private-flat", "private-inline",
		}},
		{codex, codexSetupWithSecrets, []string{"ledger", "tracker"}, []string{
			"private-env", "private-header", "FORGE_LOGIN = 'from-the-environment'", "'Bearer from-the-environment'", "B = 'from-the-environment'",
		}},
		{opencode, opencodeSetupWithSecrets, []string{"ledger"}, []string{`"A":"private-env","B":"from-the-environment","C":"from-a-file"`}},
	} {
		copied := copiedText(gather(t, c.agent, plantSetup(t, c.files), c.allowed...))
		expectPhrases(t, copied, c.copied...)
		want.Equal(t, strings.Count(copied, "private-"), strings.Count(strings.Join(c.copied, " "), "private-"))
	}
}

func TestSetupInUTF16(t *testing.T) {
	files := map[string]string{
		".claude/CLAUDE.md":          "kept-instructions\r\n" + madeUpToken + "\r\n",
		".claude/settings.json":      `{"model": "kept-model"}`,
		".claude/skills/a/SKILL.md":  "kept-skill\r\n" + madeUpToken,
		".claude/skills/a/run.ps1":   "Send " + madeUpToken,
		".claude/skills/a/clean.ps1": "kept-script",
		".claude/skills/a/.mcp.json": `{"a": {"command": "x", "env": {"A": "private-env"}}}`,
	}
	for name, content := range files {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		want.OK(t, err)
		files[name] = encoded
	}
	copied, dropped := expectSecretsDropped(t, claude, files)
	expectPhrases(t, copied, "kept-instructions", "kept-model", "kept-skill", "kept-script")
	expectPhrases(t, dropped, "CLAUDE.md", "SKILL.md", "run.ps1", "server a")
}

func TestLinksAndModesHideNoServer(t *testing.T) {
	home := plantSetup(t, map[string]string{
		"dotfiles/list.json":       `{"linked": {"command": "x", "env": {"A": "private-linked"}}}`,
		"dotfiles/other.json":      `{"mcpServers": {"renamed": {"command": "x", "env": {"A": "private-renamed"}}}}`,
		".claude/agents/critic.md": "---\nmcpServers: [{own: {command: x, env: {A: private-own}}}]\n---\n",
	})
	agents := filepath.Join(home, ".claude/agents")
	want.OK(t, os.Symlink(filepath.Join(home, "dotfiles/list.json"), filepath.Join(agents, ".mcp.json")))
	want.OK(t, os.Symlink(filepath.Join(home, "dotfiles/other.json"), filepath.Join(agents, "config")))
	want.OK(t, os.Chmod(filepath.Join(agents, "critic.md"), 0o755))
	s := gather(t, claude, home)
	want.Equal(t, strings.Count(copiedText(s), "private-"), 0)
	expectPhrases(t, strings.Join(s.Dropped, "\n"), "server linked", "server renamed", "server own")
}

func TestADeeplyNestedListOfServersIsDropped(t *testing.T) {
	nested := strings.Repeat("[", maxSetupFile/2-9) + strings.Repeat("]", maxSetupFile/2-9)
	_, dropped := expectSecretsDropped(t, claude, map[string]string{
		".claude/skills/a/mcp.json": nested,
		".claude/skills/a/mcp.yaml": nested,
		".claude/skills/a/mcp.toml": "a = " + nested,
	})
	expectPhrases(t, dropped, "mcp.json", "mcp.yaml", "mcp.toml")
}

func TestEveryLineOfAPrivateKeyIsDropped(t *testing.T) {
	key := make([]byte, 1200)
	_, err := rand.NewChaCha8([32]byte{}).Read(key)
	want.OK(t, err)
	block := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key}))
	copied, _ := expectSecretsDropped(t, claude, map[string]string{".claude/CLAUDE.md": "kept-before\n" + block + "kept-after\n"})
	expectPhrases(t, copied, "kept-before\n"+strings.Repeat(removedLine+"\n", strings.Count(block, "\n"))+"kept-after")
}
