package git

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// A blob can be an LFS pointer only if its size is at least MinLFSPointer and under MaxLFSPointer.
const (
	MinLFSPointer = 100
	MaxLFSPointer = 1024
)

var lfsPointerFields = text.LazyRegexp(`(?m)^oid sha256:([0-9a-f]{64})\nsize ([0-9]+)$`)

// LFSPointer is the small blob that Git LFS commits in place of a large file.
type LFSPointer struct {
	// ID is the file's SHA-256.
	ID   string
	Size int64
}

// String returns the content of the blob.
func (p LFSPointer) String() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.ID, p.Size)
}

// FindLFSPointers returns every pointer in text, such as the output of `cat-file --batch`.
// It also finds pointers that use extensions or an older version line.
func FindLFSPointers(text string) []LFSPointer {
	var pointers []LFSPointer
	for _, match := range lfsPointerFields().FindAllStringSubmatch(text, -1) {
		size, _ := strconv.ParseInt(match[2], 10, 64) // On overflow this is the largest int64.
		pointers = append(pointers, LFSPointer{ID: match[1], Size: size})
	}
	return pointers
}

// ParseLFSPointer accepts only content that is exactly one pointer, in the form that String writes.
func ParseLFSPointer(content string) (LFSPointer, bool) {
	pointers := FindLFSPointers(content)
	if len(pointers) != 1 || pointers[0].String() != content {
		return LFSPointer{}, false
	}
	return pointers[0], true
}

// IsLFSID reports whether s is a SHA-256, the id of a large file.
func IsLFSID(s string) bool { return len(s) == 64 && IsID(s) }

// LFSObject returns the path of a large file, relative to the LFS store.
func LFSObject(id string) string { return filepath.Join("objects", id[:2], id[2:4], id) }

// LFSStore returns the folder in which a repository with these settings stores its large files.
func (c Config) LFSStore(commonDir string) string {
	return ondisk.Absolute(commonDir, cmp.Or(c.Get("lfs.storage"), "lfs"))
}
