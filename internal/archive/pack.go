// Package archive moves a file or a folder as a tar stream, to a receiver that trusts none of it.
//
// The stream's first entry is ".", the thing itself, and the others lie below it. Where it goes is
// the receiver's choice alone.
package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// endMark is the name of the last entry. Without it, a stream that is cut between two files would look complete.
const endMark = "//end"

// Pack writes the file, link or folder at source. If skip is not nil, it leaves out each name below
// source for which that is true. Sockets, pipes and devices are left out too.
func Pack(w io.Writer, source string, skip func(name string, entry fs.DirEntry) bool) error {
	archive := tar.NewWriter(w)
	err := filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		name, relErr := filepath.Rel(source, file)
		switch err = errors.Join(err, relErr); {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s: no such file or folder", source)
		case err != nil:
		case name == "." || skip == nil || !skip(name, entry):
			err = add(archive, file, name, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		// Running programs may remove files while the folder is read.
		if name != "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.WriteHeader(&tar.Header{Name: endMark})
}

func add(archive *tar.Writer, file, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	return Add(archive, name, file, info)
}

// largeFile is the size from which a file keeps its exact time, and not only the second.
const largeFile = 1 << 20

// Add writes one file, link or folder as the entry name. It leaves out any other kind of file.
func Add(archive *tar.Writer, name, file string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatGNU}
	if info.Size() >= largeFile {
		header.Format = tar.FormatPAX
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
	case 0:
		return addFile(archive, header, file, info.Size())
	default:
		if name == "." {
			return fmt.Errorf("%s is not a file, a link or a folder", file)
		}
		return nil
	}
	return archive.WriteHeader(header)
}

func addFile(archive *tar.Writer, header *tar.Header, file string, size int64) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	header.Typeflag = tar.TypeReg
	header.Size = size
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, content, size); err != nil {
		return fmt.Errorf("copy %s: %w", file, err)
	}
	return nil
}

// OfFile returns a plain tar archive of one file, which root owns.
func OfFile(name string, mode int64, content []byte) (*bytes.Buffer, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	if err := writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err := writer.Write(content)
	return &buffer, errors.Join(err, writer.Close())
}
