package text

import (
	"fmt"
	"os"
)

// ReadInRoot is Read for a file under dir. It follows no link out of dir, so a repository cannot
// use one to have another of the user's files read.
func ReadInRoot(dir, name string, limit int64) (string, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	defer file.Close()
	content, err := Read(file, limit)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	return string(content), nil
}
