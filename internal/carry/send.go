package carry

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentbox/internal/link"
	"agentbox/schema"
)

// Write streams the plan's files as a tar archive with absolute names. It returns the digest of
// each file that lands in the workspace, by its path there.
func (p Plan) Write(w io.Writer, placeholders map[string]string, named map[string][]schema.Rule) (map[string]string, error) {
	out := writer{tar.NewWriter(w), placeholders, named, map[string]string{}}
	for _, item := range p {
		for _, name := range item.files {
			if err := out.write(item, name); err != nil {
				return out.digests, fmt.Errorf("carry %s: %w", filepath.Join(item.Source, name), err)
			}
		}
	}
	return out.digests, out.archive.Close()
}

type writer struct {
	archive      *tar.Writer
	placeholders map[string]string
	named        map[string][]schema.Rule
	digests      map[string]string
}

func (w writer) write(item Item, name string) error {
	source := filepath.Join(item.Source, name)
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path.Join(item.Dest, name), Uid: item.entry.User, Mode: int64(info.Mode().Perm()), Size: info.Size(), Format: tar.FormatGNU}
	if item.entry.Mode != 0 {
		header.Mode = int64(item.entry.Mode.Perm())
	}
	// A link inside a folder stays a link: what it points at was not approved.
	if !info.Mode().IsRegular() {
		header.Typeflag, header.Size = tar.TypeSymlink, 0
		if header.Linkname, err = os.Readlink(source); err != nil {
			return err
		}
		return w.archive.WriteHeader(header)
	}

	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if item.rewritten() {
		replaced, err := w.rewrite(item.entry, file)
		if err != nil {
			return err
		}
		content, header.Size = strings.NewReader(replaced), int64(len(replaced))
	}
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	digest := sha256.New()
	_, err = io.CopyN(io.MultiWriter(w.archive, digest), content, header.Size)
	if name, inside := strings.CutPrefix(header.Name, link.Workspace+"/"); inside && !item.Folder {
		w.digests[name] = fmt.Sprintf("%x", digest.Sum(nil))
	}
	return err
}

func (w writer) rewrite(entry schema.Carry, file io.Reader) (string, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return "", err
	}
	var rules []schema.Rule
	for _, name := range entry.Rules {
		rules = append(rules, w.named[name]...)
	}
	replace := schema.ApplyRules
	if entry.ReplaceEnvs {
		replace = schema.Replace
	}
	return replace(string(content), w.placeholders, append(rules, entry.Replace...))
}
