package schema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
)

// foreignKeys are the keys that agentbox ignores in a file of swamp-dev/agentbox, which has the same name.
var foreignKeys = []string{"version", "project"}

// Parse reads the content of an agentbox.yaml, which messages call name. Its error is always Problems.
func Parse(name string, data []byte) (*File, error) {
	d := newDecoder(name)
	file := &File{Exists: true}
	var fileEntries []entry
	for _, e := range d.entries(d.parseRoot(data), "") {
		switch key := e.key.Value; {
		case key == "defaults":
			file.defaults = d.layer(e.value, key, LayerRepository)
		case slices.Contains(loopKeys, key):
			file.loop = append(file.loop, e)
		case slices.Contains(foreignKeys, key):
		case key == "ide":
			d.entries(e.value, key)
		case !strings.HasPrefix(key, "x-"):
			fileEntries = append(fileEntries, e)
		}
	}
	d.fields(fileEntries, reflect.ValueOf(file).Elem(), "", "defaults", "ide")
	checker{report: d.report}.checkFile(file)
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	file.Notices = d.notices
	return file, nil
}

// Load reads dir's agentbox.yaml. If there is none, the File is empty. The repository is not trusted
// to name other files of the host, so a link that leads out of dir is refused.
func Load(dir string) (*File, error) {
	if _, err := os.Lstat(filepath.Join(dir, FileName)); errors.Is(err, fs.ErrNotExist) {
		return &File{}, nil
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", FileName, err)
	}
	target, err := filepath.EvalSymlinks(filepath.Join(dir, FileName))
	if err == nil {
		target, err = filepath.Rel(dir, target)
	}
	if err != nil || !filepath.IsLocal(target) {
		return nil, Problems{{File: FileName, Line: 1, Column: 1, Message: "this is a link that does not lead to a file in the project: put the file itself here"}}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", FileName, err)
	}
	defer root.Close()
	data, err := read(FileName, target, root.OpenFile)
	if err != nil {
		return nil, err
	}
	return Parse(FileName, data)
}

// LoadFile reads a file that the user named, wherever it leads.
func LoadFile(path string) (*File, error) {
	data, err := read(path, path, os.OpenFile)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// read never waits on a FIFO, and stops one byte past the limit on size.
func read(name, path string, open func(string, int, fs.FileMode) (*os.File, error)) ([]byte, error) {
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, Problems{{File: name, Line: 1, Column: 1, Message: "this is not a regular file"}}
	}
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
