// Package ondisk reads files and folders that may not exist, and replaces files atomically.
package ondisk

import (
	"io"

	"github.com/google/renameio/v2"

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

// Names lists a folder in order. One that does not exist is empty.
func Names(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// ReadEnd returns the last n bytes of a file, or all of a shorter one.
func ReadEnd(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-n), n))
}

// Replace writes a file atomically, in a folder that it creates for the user alone.
// Unlike renameio.WriteFile, it sets the mode even if the file exists.
func Replace(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// Rewrite atomically replaces the content of a user's file. The file keeps its mode, and stays a link if it is one.
func Rewrite(path string, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(target, content, 0o600, renameio.WithTempDir(filepath.Dir(target)))
}
