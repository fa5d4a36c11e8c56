package carry

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/schema"
)

// maxNormalized is the size up to which a file is also hashed with LF line ends, which is how git may store it.
const maxNormalized = 1 << 20

// Sent describes the files that a plan has written.
type Sent struct {
	// Digests has the SHA-256 of each single file that goes into the workspace, by its path there.
	Digests map[string]string
	// Files has an entry for every file. A file with CRLF line ends has a second one, for its content with LF.
	Files []store.CarriedFile
}

// Write streams the plan's files as a tar archive with absolute names.
func (p Plan) Write(w io.Writer, placeholders map[string]string, named map[string][]schema.Rule) (Sent, error) {
	sent := Sent{Digests: map[string]string{}}
	out := writer{archive: tar.NewWriter(w), placeholders: placeholders, named: named, sent: &sent}
	for _, item := range p {
		for _, name := range item.files {
			if err := out.write(item, name); err != nil {
				return sent, fmt.Errorf("carry %s: %w", filepath.Join(item.Source, name), err)
			}
		}
	}
	return sent, out.archive.Close()
}

type writer struct {
	archive      *tar.Writer
	placeholders map[string]string
	named        map[string][]schema.Rule
	sent         *Sent
}

func (w writer) write(item Item, name string) error {
	source := filepath.Join(item.Source, name)
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	header := &tar.Header{
		Name:   path.Join(item.Dest, name),
		Uid:    item.entry.User,
		Mode:   int64(info.Mode().Perm()),
		Size:   info.Size(),
		Format: tar.FormatGNU,
	}
	if item.entry.Mode != 0 {
		header.Mode = int64(item.entry.Mode.Perm())
	}
	// A link inside a folder stays a link: what it points at was not approved.
	if !info.Mode().IsRegular() {
		header.Typeflag = tar.TypeSymlink
		header.Size = 0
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
		content = strings.NewReader(replaced)
		header.Size = int64(len(replaced))
	}
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	return w.copyContent(item, header, content)
}

func (w writer) copyContent(item Item, header *tar.Header, content io.Reader) error {
	hash := sha256.New()
	var small bytes.Buffer
	to := io.MultiWriter(w.archive, hash)
	if header.Size <= maxNormalized {
		to = io.MultiWriter(to, &small)
	}
	if _, err := io.CopyN(to, content, header.Size); err != nil {
		return err
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	if name, inside := strings.CutPrefix(header.Name, link.Workspace+"/"); inside && !item.Folder {
		w.sent.Digests[name] = digest
	}
	w.sent.Files = append(w.sent.Files, store.CarriedFile{Path: header.Name, Size: header.Size, SHA256: digest})
	if withLF := bytes.ReplaceAll(small.Bytes(), []byte("\r\n"), []byte("\n")); len(withLF) < small.Len() {
		digest = fmt.Sprintf("%x", sha256.Sum256(withLF))
		w.sent.Files = append(w.sent.Files, store.CarriedFile{Path: header.Name, Size: int64(len(withLF)), SHA256: digest})
	}
	return nil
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
