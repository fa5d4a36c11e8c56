package git

import (
	"cmp"
	"path/filepath"
)

// IsLFSID reports whether s names a large file, by its SHA-256.
func IsLFSID(s string) bool { return len(s) == 64 && IsID(s) }

// LFSObject is where a large file lies in a store of them.
func LFSObject(id string) string { return filepath.Join("objects", id[:2], id[2:4], id) }

// LFSStore is the folder in which a repository with these settings keeps its large files.
func (c Config) LFSStore(commonDir string) string {
	dir := cmp.Or(c.Get("lfs.storage"), "lfs")
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(commonDir, dir)
}
