// Package hostfile finds and reads the settings and logins that agents keep on the host.
// A missing file is no error, and no error quotes a file's content, which may hold a key.
package hostfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The largest files that are read.
const (
	MaxLogin    = 1 << 20
	MaxSettings = 64 << 20
)

// rewritePause is how long an agent is given to finish rewriting a file.
const rewritePause = 50 * time.Millisecond

// The byte order marks of UTF-16.
const (
	littleEndianBOM = "\xff\xfe"
	BigEndianBOM    = "\xfe\xff"
)

// Path is the path of a file in the folder that a variable names, or else in one below HOME. It is empty
// without either. The environment may be that of another process, in another folder.
func Path(getenv func(string) string, variable, belowHome, name string) string {
	dir := getenv(variable)
	if dir == "" {
		if getenv("HOME") == "" {
			return ""
		}
		dir = filepath.Join(getenv("HOME"), belowHome)
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(getenv("PWD"), dir)
	}
	return filepath.Join(dir, name)
}

// ReadJSON decodes a file, and leaves value unchanged if there is none. It retries once if the JSON is invalid.
func ReadJSON(path string, limit int64, value any) error {
	for range 2 {
		data, err := Read(path, limit)
		if err != nil || data == nil || json.Unmarshal(data, value) == nil {
			return err
		}
		time.Sleep(rewritePause)
	}
	return fmt.Errorf("%s is not the JSON that was expected", path)
}

// Read returns a file's content without any BOM, or nil if there is no such file.
// It refuses UTF-16, which the agents read only in Claude Code's settings.
func Read(path string, limit int64) ([]byte, error) {
	data, err := ReadRaw(path, limit)
	if bytes.HasPrefix(data, []byte(littleEndianBOM)) || bytes.HasPrefix(data, []byte(BigEndianBOM)) {
		return nil, fmt.Errorf("%s is saved as UTF-16, and must be UTF-8", path)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// ReadRaw returns a file's bytes, or nil if there is no such file.
func ReadRaw(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeNamedPipe != 0:
		return nil, fmt.Errorf("%s is a pipe, and must be a plain file", path)
	case !info.Mode().IsRegular():
		return nil, nil
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}
