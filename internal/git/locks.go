package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/ondisk"
)

// RemoveLocks deletes the .lock files below dir. It skips those that it may not read or delete.
func RemoveLocks(dir string) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(file, ".lock") {
			err = os.Remove(file)
		}
		if ondisk.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}
