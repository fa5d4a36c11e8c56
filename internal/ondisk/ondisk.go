// Package ondisk looks at files that may not exist.
package ondisk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// IsAbsent reports whether err says that there is no such file. A file or a looping link in place of
// one of its folders counts too.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// Exists does not follow a link at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadOptional returns nil for a file that does not exist.
func ReadOptional(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if IsAbsent(err) {
		return nil, nil
	}
	return content, err
}

// Discard removes a temporary folder. It ignores a failure, which does not affect the work that used the folder.
func Discard(dir string) { _ = os.RemoveAll(dir) }

// FileAbove returns the file or link that stands where one of the folders of top/name should, if any.
func FileAbove(top, name string) (file string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && !info.IsDir() {
			file = dir
		}
	}
	return file
}

// Within reports whether path is dir, or lies in it. It compares only the names.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
