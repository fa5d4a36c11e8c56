package guest

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"agentbox/internal/link"
)

// carriedFile lists the paths of the files that were carried into the box, each ended by a NUL.
const carriedFile = link.StateDir + "/carried"

// receiveCarried writes each file of a tar stream to its absolute path, and records that path.
func receiveCarried(ctx context.Context, _ link.None, stream io.ReadWriter) (link.None, error) {
	return link.None{}, unpackCarried(ctx, stream, func(string) bool { return true })
}

// unpackCarried is receiveCarried for the files whose paths isWanted accepts.
func unpackCarried(ctx context.Context, stream io.Reader, isWanted func(file string) bool) error {
	// Open the list first, so that no file is written if its path cannot be recorded.
	list, err := os.OpenFile(carriedFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer list.Close()
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !isWanted(header.Name) {
			continue
		}
		if err := writeCarried(ctx, header, archive); err != nil {
			return fmt.Errorf("write %s in the box: %w", header.Name, err)
		}
		// Record the resolved path, which is the one that a checkpoint sees.
		dir, err := filepath.EvalSymlinks(filepath.Dir(header.Name))
		if err != nil {
			dir = filepath.Dir(header.Name)
		}
		entry := filepath.Join(dir, filepath.Base(header.Name)) + "\x00"
		if _, err := list.WriteString(entry); err != nil {
			return err
		}
	}
}

func writeCarried(ctx context.Context, header *tar.Header, content io.Reader) error {
	if info, err := os.Lstat(header.Name); err == nil && info.IsDir() {
		return errors.New("it is a folder: name the file in dest")
	}
	if header.Uid != link.UID {
		return writeCarriedAsRoot(ctx, header, content)
	}
	file, err := createCarried(header)
	if errors.Is(err, fs.ErrPermission) {
		return writeCarriedAsRoot(ctx, header, content)
	} else if file == nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(fs.FileMode(header.Mode)), file.Close())
}

// createCarried replaces whatever is at the header's path with an empty file. For a symbolic link it returns no file.
func createCarried(header *tar.Header) (*os.File, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(header.Name), 0o755), os.RemoveAll(header.Name)); err != nil {
		return nil, err
	}
	if header.Typeflag == tar.TypeSymlink {
		return nil, os.Symlink(header.Linkname, header.Name)
	}
	return os.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func writeCarriedAsRoot(ctx context.Context, header *tar.Header, content io.Reader) error {
	owner := strconv.Itoa(header.Uid)
	args := []string{"install", "-D", "-m", strconv.FormatInt(header.Mode, 8), "-o", owner, "-g", owner, "/dev/stdin", header.Name}
	if header.Typeflag == tar.TypeSymlink {
		args = []string{"sh", "-c", `mkdir -p "${2%/*}" && ln -sfn -- "$1" "$2"`, "link", header.Linkname, header.Name}
	}
	cmd := exec.CommandContext(ctx, "sudo", append([]string{"-n"}, args...)...)
	cmd.Stdin = content
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("that path or owner needs sudo, which failed (%w): %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}
