//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
)

func TestInstallIsIdempotentAndKeepsEdits(t *testing.T) {
	t.Parallel()
	w := rig.NewWorldOn(t, "local")
	w.InstallAgents()
	const skill = ".claude/skills/agentbox/SKILL.md"

	expect(t, w.Home.Agentbox("install"), "Boxes run on local.", "type /agentbox", "type $agentbox", "OpenCode", skill+": installed")
	expect(t, w.Home.Agentbox("config", "get", "box.provider", "--global"), "local")
	if again := w.Home.Agentbox("install"); strings.Contains(again, ": installed)") || !strings.Contains(again, "as you have chosen") {
		t.Errorf("the second run said:\n%s", again)
	}
	w.Home.Sh("echo 'Always name it demo.' >>" + skill)
	expect(t, w.Home.Agentbox("install", "--skills-only"), "kept as you edited it")
	expect(t, w.Home.Sh("cat "+skill), "agentbox fork", "Always name it demo.")
}
