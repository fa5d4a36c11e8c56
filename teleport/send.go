package teleport

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// Send rebuilds the capture in a box, and fails unless the box's git status equals the captured one. It calls progress
// with the bytes sent so far and the total.
func (c *Capture) Send(ctx context.Context, client *link.Client, progress func(sent, total int64)) error {
	total := c.size()
	return c.restore(ctx, client, func(stream io.ReadWriteCloser) error {
		return c.write(&progressWriter{Writer: stream, report: func(sent int64) { progress(min(sent, total), total) }})
	})
}

func (c *Capture) restore(ctx context.Context, client *link.Client, write func(io.ReadWriteCloser) error) error {
	results, err := repoapi.OpRestore.Stream(ctx, client, link.None{}, write)
	if err != nil {
		return fmt.Errorf("teleport the checkout: %w", err)
	}
	if len(results) != len(c.checkouts) {
		return fmt.Errorf("the box restored %d of %d repositories", len(results), len(c.checkouts))
	}
	var differing []string
	for i, k := range c.checkouts {
		if !git.IsID(results[i].Base) {
			return fmt.Errorf("the box returned an invalid commit id: %q", results[i].Base)
		}
		k.Base = results[i].Base
		paths, err := k.differences(ctx, results[i])
		if err != nil {
			return err
		}
		for _, name := range paths {
			differing = append(differing, path.Join(k.Path, name))
		}
	}
	if len(differing) > 0 {
		return fmt.Errorf("the box's git status differs from the host's for %s\nIf they were changing just now, try again", text.Some(differing, 20))
	}
	return nil
}

func (c *Capture) size() (total int64) {
	for _, k := range c.checkouts {
		for _, f := range k.files {
			total += f.size
		}
		for _, source := range k.gitFiles {
			if info, err := os.Stat(source); err == nil {
				total += info.Size()
			}
		}
	}
	return total
}

// upload copies content to an operation's stream, and calls progress with the bytes sent so far.
func upload(content io.Reader, progress func(sent int64)) func(io.ReadWriteCloser) error {
	return func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(&progressWriter{Writer: stream, report: progress}, content)
		return err
	}
}

type progressWriter struct {
	io.Writer
	sent   int64
	report func(sent int64)
}

func (w *progressWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.sent += int64(n)
	w.report(w.sent)
	return n, err
}

func (c *Capture) write(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, repoapi.StreamBuffer)
	archive := tar.NewWriter(buffered)
	for _, k := range c.checkouts {
		if err := k.write(archive); err != nil {
			return err
		}
	}
	if err := repoapi.WriteEntry(archive, repoapi.EntryEnd, nil); err != nil {
		return err
	}
	return buffered.Flush()
}

func (k *checkout) write(archive *tar.Writer) error {
	k.manifest.Path = k.Path
	k.manifest.Plain = k.Plain
	k.manifest.Branch = k.Branch
	k.manifest.Start = k.Start
	manifest, err := json.Marshal(k.manifest)
	if err != nil {
		return err
	}
	if err := repoapi.WriteEntry(archive, repoapi.EntryManifest, manifest); err != nil {
		return err
	}
	for name, records := range k.lists {
		if err := repoapi.WriteEntry(archive, repoapi.PrefixList+name, git.Join(records, 0).Bytes()); err != nil {
			return err
		}
	}
	for name, source := range k.gitFiles {
		if err := writeFile(archive, repoapi.PrefixGit+name, source, os.Open); err != nil {
			return err
		}
	}
	tree, err := os.OpenRoot(k.WorkTree)
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, f := range k.files {
		if err := writeWorkFile(archive, tree, f.path); err != nil {
			return fmt.Errorf("send %s: %w", path.Join(k.Path, f.path), err)
		}
	}
	return nil
}

func writeWorkFile(archive *tar.Writer, tree *os.Root, name string) error {
	info, err := tree.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: repoapi.PrefixWork + name, Typeflag: tar.TypeDir, Format: tar.FormatGNU}
	switch info.Mode().Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = tree.Readlink(name); err != nil {
			return err
		}
	default:
		return writeFile(archive, header.Name, name, tree.Open)
	}
	return archive.WriteHeader(header)
}

// writeFile uses the GNU format, in which a name can be any bytes.
func writeFile(archive *tar.Writer, name, source string, open func(string) (*os.File, error)) error {
	content, err := open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatGNU}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(archive, content, info.Size()); errors.Is(err, io.EOF) {
		if at, _ := content.Seek(0, io.SeekCurrent); at < info.Size() {
			return errors.New("it shrank while it was being read")
		}
	}
	return err
}
