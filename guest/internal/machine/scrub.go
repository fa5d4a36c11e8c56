package machine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentbox/internal/ondisk"
)

// Scrub deletes absolute paths, each ended by a NUL, on a machine where nothing else runs.
func Scrub(list io.Reader) error {
	paths := bufio.NewReader(list)
	for {
		path, err := paths.ReadString(0)
		if errors.Is(err, io.EOF) && path == "" {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the paths to leave out: %w", err)
		}
		if err := remove(filepath.Clean(strings.TrimSuffix(path, "\x00"))); err != nil {
			return err
		}
	}
}

// remove deletes a path, and keeps the modification time of its folder. It skips a path that leads through a symbolic link.
func remove(path string) error {
	if _, err := os.Lstat(path); ondisk.IsAbsent(err) {
		return nil
	}
	dir := filepath.Dir(path)
	if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != dir {
		return err
	}
	before, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(path), os.Chtimes(dir, time.Time{}, before.ModTime()))
}
