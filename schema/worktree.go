package schema

import (
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/ondisk"
)

// SettingsProjects lists the projects whose settings apply to one, the weakest first.
// A linked worktree has those of its main checkout, and then its own.
func SettingsProjects(project string) []string {
	if project == "" {
		return nil
	}
	gitDir := readPointer(filepath.Join(project, ".git"))
	main, _, linked := strings.Cut(gitDir, "/.git/worktrees/")
	// The repository must point back, or a folder could claim another project's settings.
	if !linked || readPointer(filepath.Join(gitDir, "gitdir")) != filepath.Join(project, ".git") {
		return []string{project}
	}
	return []string{main, project}
}

// readPointer returns the path in one of the files that link a worktree and its repository, or "" if there is no such file.
func readPointer(file string) string {
	const limit = 8 << 10
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return ""
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	target := strings.TrimPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	return filepath.Clean(ondisk.Absolute(filepath.Dir(file), target))
}
