package fork

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/internal/agent"
)

//go:embed skill.md
var skill []byte

// SkillState is what InstallSkill found, or did.
type SkillState string

// The outcomes of InstallSkill.
const (
	SkillInstalled SkillState = "installed"
	SkillCurrent   SkillState = "up to date"
	SkillEdited    SkillState = "kept as you edited it"
)

const checksumPrefix = "\n<!-- Written by agentbox install, which leaves this file alone once it is edited: "

// withChecksum appends a checksum to a text, so that any later version can tell whether someone has edited it.
func withChecksum(body []byte) []byte {
	digest := sha256.Sum256(body)
	return fmt.Appendf(bytes.Clone(body), "%s%x -->\n", checksumPrefix, digest[:8])
}

// InstallSkill writes the skill with which an agent on the host can fork. It keeps a file that the user has edited.
func InstallSkill(a agent.Agent) (SkillState, error) {
	file := a.Skill()
	wanted := withChecksum(skill)
	present, err := os.ReadFile(file)
	body, _, _ := bytes.Cut(present, []byte(checksumPrefix))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case bytes.Equal(present, wanted):
		return SkillCurrent, nil
	case !bytes.Equal(present, withChecksum(body)):
		return SkillEdited, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return "", err
	}
	return SkillInstalled, os.WriteFile(file, wanted, 0o644)
}
