// Package pathset holds sets of paths in a machine, such as those that a snapshot omits.
package pathset

import (
	"fmt"
	"path"
)

// Set holds clean, absolute paths.
type Set map[string]bool

// Omitted validates the paths that a snapshot must omit, and returns them as a set.
func Omitted(paths []string) (Set, error) {
	omitted := make(Set, len(paths))
	for _, name := range paths {
		if !path.IsAbs(name) {
			return nil, fmt.Errorf("cannot omit %q, which is not an absolute path", name)
		}
		omitted[path.Clean(name)] = true
	}
	return omitted, nil
}

// Covers reports whether the path is in the set, or below one that is.
func (s Set) Covers(name string) bool {
	for ; !s[name]; name = path.Dir(name) {
		if name == path.Dir(name) {
			return false
		}
	}
	return true
}
