package fork

import (
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
)

func TestAnEarlierSkillIsUpdatedUnlessItIsEdited(t *testing.T) {
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	a := agent.All[0]
	want.OK(t, os.MkdirAll(filepath.Dir(a.Skill()), 0o755))
	const earlier = "Fork.\n\n<!-- Written by agentbox install, which leaves this file alone once it is edited: 4209b4f327f34c18 -->\n"
	for content, wanted := range map[string]SkillState{earlier: SkillInstalled, "Mine. " + earlier: SkillEdited} {
		want.OK(t, os.WriteFile(a.Skill(), []byte(content), 0o644))
		files, err := InstalledSkills()
		want.OK(t, err)
		want.Equal(t, len(files), 1)
		want.Equal(t, files[0].Edited, wanted == SkillEdited)
		state, err := InstallSkill(a)
		want.OK(t, err)
		want.Equal(t, state, wanted)
	}
}
