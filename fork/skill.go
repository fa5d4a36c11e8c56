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
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case bytes.Equal(present, wanted):
		return SkillCurrent, nil
	case isEdited(present):
		return SkillEdited, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return "", err
	}
	return SkillInstalled, os.WriteFile(file, wanted, 0o644)
}

// SkillFile is a skill that InstallSkill has written for an agent.
type SkillFile struct {
	Agent agent.Agent
	Path  string
	// Edited is set unless the file is as some version of agentbox wrote it.
	Edited bool
}

// InstalledSkills lists the skill files that exist, also those of an agent that has since been removed.
func InstalledSkills() ([]SkillFile, error) {
	var files []SkillFile
	for _, a := range agent.All {
		content, err := os.ReadFile(a.Skill())
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the skill of %s: %w", a.Title, err)
		}
		files = append(files, SkillFile{Agent: a, Path: a.Skill(), Edited: isEdited(content)})
	}
	return files, nil
}

func isEdited(content []byte) bool {
	body, _, _ := bytes.Cut(content, []byte(checksumPrefix))
	return !bytes.Equal(content, withChecksum(body))
}
