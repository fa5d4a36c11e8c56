package archive

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// What one stream may hold.
const (
	maxEntries = 2_000_000
	maxBytes   = 64 << 30
	maxDepth   = 256
)

// Destination says where a stream goes, by the rules of `docker cp`.
type Destination struct {
	// Path is created, or replaced, unless it is a folder: then the source goes into it.
	Path string
	// Source is the path that was asked for. Its last part names the copy inside a folder;
	// if that is ".", a folder's contents go there instead.
	Source string
	// Guard is set when the stream comes from a box.
	Guard Guard
	// Skipped is called with the topmost of any entries that the guard refuses.
	Skipped func(name, reason string)
}

// Unpack writes a stream that Pack made. Nothing in it is written outside the destination, or through a link.
func Unpack(r io.Reader, to Destination) error {
	archive := tar.NewReader(r)
	first, err := next(archive)
	if err != nil {
		return err
	} else if first == nil || first.Name != "." {
		return errors.New("the copy does not start with what was asked for")
	}
	target, err := to.target(first.Typeflag == tar.TypeDir)
	if err != nil {
		return err
	}
	top, name := filepath.Split(target)
	if reason := to.refuses("/", strings.TrimPrefix(target, "/")); reason != "" {
		return fmt.Errorf("nothing from a box is written to %s: %s", target, reason)
	}
	if first.Typeflag == tar.TypeDir {
		if err := os.Mkdir(target, fs.FileMode(first.Mode).Perm()|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := os.Lstat(target); err != nil || !info.IsDir() {
			return fmt.Errorf("cannot copy a folder onto %s", target)
		}
		top = target
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if first.Typeflag != tar.TypeDir {
		return write(root, name, first, archive)
	}
	return to.unpackBelow(root, archive)
}

func (d Destination) refuses(top, name string) string {
	if d.Guard == nil && filepath.IsLocal(name) || name == "" {
		return ""
	}
	return d.Guard.Refuses(top, name)
}

// target is the real path of the copy.
func (d Destination) target(isFolder bool) (string, error) {
	target, err := filepath.Abs(d.Path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target, err = filepath.EvalSymlinks(target)
		if name := path.Base(d.Source); name != ".." {
			target = filepath.Join(target, name)
		}
		return target, err
	}
	if strings.HasSuffix(d.Path, "/") && !isFolder {
		return "", fmt.Errorf("there is no folder %s", d.Path)
	}
	parent, err := filepath.EvalSymlinks(filepath.Dir(target))
	if err != nil {
		return "", fmt.Errorf("there is no folder %s", filepath.Dir(d.Path))
	}
	return filepath.Join(parent, filepath.Base(target)), nil
}

func (d Destination) unpackBelow(root *os.Root, archive *tar.Reader) error {
	var total int64
	skipping := "\x00"
	for range maxEntries {
		header, err := next(archive)
		if header == nil {
			return err
		}
		total += header.Size
		if total > maxBytes || strings.Count(header.Name, "/") > maxDepth {
			return fmt.Errorf("a copy is limited to %d GiB, and to %d folders deep", maxBytes>>30, maxDepth)
		}
		if strings.HasPrefix(header.Name, skipping) {
			continue
		}
		if reason := d.refuses(root.Name(), header.Name); reason != "" {
			skipping = header.Name + "/"
			if d.Skipped != nil {
				d.Skipped(header.Name, reason)
			}
			continue
		}
		if err := write(root, header.Name, header, archive); err != nil {
			return err
		}
	}
	return fmt.Errorf("a copy is limited to %d files", maxEntries)
}

// next returns nil, and no error, at the end of a whole stream.
func next(archive *tar.Reader) (*tar.Header, error) {
	header, err := archive.Next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the copy is incomplete: %w", err)
	case header.Name == endMark:
		return nil, nil
	case header.Size > maxBytes:
		return nil, fmt.Errorf("a copy is limited to %d GiB", maxBytes>>30)
	}
	// Pack makes none, and its holes would get past a caller's limit on the stream.
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return nil, errors.New("a copy cannot hold a sparse file")
		}
	}
	return header, nil
}

func write(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return makeFolders(root, name, mode|0o700)
	case tar.TypeSymlink:
		return createAndRename(root, name, func(temporary string) error { return root.Symlink(header.Linkname, temporary) })
	case tar.TypeReg:
		if err := Replace(root, name, mode, content); err != nil {
			return err
		}
		return root.Chtimes(name, time.Time{}, header.ModTime)
	}
	return fmt.Errorf("%s is not a file, a link or a folder", name)
}

// Replace puts a new file at name, whole or not at all. A link there is replaced, not followed.
func Replace(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	return createAndRename(root, name, func(temporary string) error {
		file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	})
}

func createAndRename(root *os.Root, name string, create func(temporary string) error) error {
	if err := makeFolders(root, path.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".agentbox-"+rand.Text())
	err := create(temporary)
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary) // It may never have been made.
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == temporary {
			err = failure.Err
		}
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// makeFolders refuses a link anywhere on the way, even one that stays inside root.
func makeFolders(root *os.Root, dir string, mode fs.FileMode) error {
	if dir == "." {
		return nil
	}
	if err := makeFolders(root, path.Dir(dir), 0o755); err != nil {
		return err
	}
	info, err := root.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return root.Mkdir(dir, mode)
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file or a link here, and a folder in the copy", dir)
	}
	return err
}
