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

const sealPrefix = "\n<!-- Written by agentbox install, which leaves this file alone once it is edited: "

// sealed ends a text with its own digest, by which any later version can tell that no one has edited it.
func sealed(body []byte) []byte {
	digest := sha256.Sum256(body)
	return fmt.Appendf(bytes.Clone(body), "%s%x -->\n", sealPrefix, digest[:8])
}

// InstallSkill teaches an agent on the host to fork.
func InstallSkill(a agent.Agent) (SkillState, error) {
	file := a.Skill()
	wanted := sealed(skill)
	present, err := os.ReadFile(file)
	body, _, _ := bytes.Cut(present, []byte(sealPrefix))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case bytes.Equal(present, wanted):
		return SkillCurrent, nil
	case !bytes.Equal(present, sealed(body)):
		return SkillEdited, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return "", err
	}
	return SkillInstalled, os.WriteFile(file, wanted, 0o644)
}
