//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

const boxMemory = "~/.claude/projects/-workspace/memory/MEMORY.md"

func TestAProjectsIgnoredAgentFilesAndMemoryFollowItsBox(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t, "app")
	token := "npm_" + strings.Repeat("x7Kq2Vb9Lm4Zt8Rc1W", 2)
	memory := ".claude/projects/" + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(u.app.Path, "-") + "/memory/MEMORY.md"
	u.Home.Write(memory, "The bird is a heron.\n"+token+"\n")
	u.Home.Write(".config/git/ignore", "**/.claude/settings.local.json\nCLAUDE.local.md\n")
	u.app.Write(".claude/settings.local.json", `{"permissions": {"deny": ["Bash(mkdir denied:*)", "Bash(mkdir `+u.app.Path+`/denied:*)"]}}`)
	// Claude Code gives a linked worktree the main checkout's local settings and memory.
	u.app.Sh("git worktree add -q ../linked")
	linked := u.app.Sub("../linked")
	linked.Write("CLAUDE.local.md", "The fruit is quince.\n"+token+"\n")

	launch := linked.TryAgentbox("claude", "-y", "-n", "ruled", "--provider", "local", "--", "-p",
		"@@sh mkdir denied @@sh mkdir /workspace/denied @@sh mkdir allowed @@say Done.")
	launch.Fails(0, "line 2 of CLAUDE.local.md", "MEMORY.md: it holds a secret")
	u.awaitTurns("heron", "quince")
	box := u.Box("ruled")
	want.Equal(t, box.Sh("test -d allowed; test ! -e denied; git status --porcelain"), "")
	box.Sh("echo 'From the box.' >>" + boxMemory + "; echo mine >>CLAUDE.local.md; echo .claude/ >>.git/info/exclude; echo new >.claude/new.md")

	// A restored box has what it had changed, and the rest as it is on the host now.
	linked.TryAgentbox("destroy", "-y", "ruled").Fails(0, "changes to Claude Code's memory, .claude/new.md and CLAUDE.local.md.")
	u.app.Write(".claude/settings.local.json", `{"permissions": {"deny": ["Bash(later)"]}}`)
	linked.Agentbox("restore", "ruled")
	box.Sh("grep -q later .claude/settings.local.json; grep -qx mine CLAUDE.local.md")

	u.Home.Sh("echo 'From the host.' >>" + memory)
	linked.TryAgentbox("fork", "--back", "ruled", "-y").Fails(0, "+ From the box.", "--with-memory")
	u.Home.Sh("! grep -q box " + memory)
	terminal := linked.Terminal("agentbox", "fork", "--back", "ruled")
	terminal.Await("Bring this memory back?")
	terminal.Type("y\r")
	terminal.Await("Updated 1 file")
	want.Equal(t, u.Home.Sh("cat "+memory), "The bird is a heron.\n"+token+"\nFrom the host.\nFrom the box.")

	linked.Agentbox("checkpoint", "create", "ruled", "--name", "warm")
	u.app.Sh("rm -r .claude ../linked/CLAUDE.local.md ~/" + memory)
	linked.Create("later", "--snapshot", "warm").Sh("test ! -e CLAUDE.local.md; test ! -e .claude/settings.local.json; test ! -e " + boxMemory)
}
