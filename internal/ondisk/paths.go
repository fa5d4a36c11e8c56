package ondisk

import (
	"path"
	"path/filepath"
)

// Absolute resolves a relative name against dir. It returns an absolute name as it is.
func Absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// AddParents adds the folders above a relative name to a set, up to and including ".".
// It stops at the first folder that the set already has.
func AddParents(folders map[string]bool, name string) {
	for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}
