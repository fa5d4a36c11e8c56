package workspace

import (
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// readGitFile returns the content of a file in a git directory, or "" if it cannot be read.
// Git keeps many such files only while a merge or a rebase is in progress.
func readGitFile(gitDir, name string) string {
	content, _ := os.ReadFile(filepath.Join(gitDir, name))
	return string(content)
}

// writeGitFile writes a file in a git directory, and creates its folder if needed.
func writeGitFile(gitDir, name string, content []byte) error {
	file := filepath.Join(gitDir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o644)
}

// readList reads a file of records that each end in a NUL. A missing file is an empty list.
func readList(file string) ([]string, error) {
	content, err := ondisk.ReadOptional(file)
	return git.Split(string(content), 0), err
}
