package text

import (
	"slices"
	"strings"
)

// Unique sorts names in place, and returns them without duplicates.
func Unique[S ~string](names []S) []S {
	slices.Sort(names)
	return slices.Compact(names)
}

// Prefixed returns a copy of names with prefix before each.
func Prefixed(prefix string, names []string) (prefixed []string) {
	for _, name := range names {
		prefixed = append(prefixed, prefix+name)
	}
	return prefixed
}

// Under returns the entries whose keys start with prefix, with the prefix removed. It is never nil.
func Under[V any](entries map[string]V, prefix string) map[string]V {
	under := map[string]V{}
	for key, value := range entries {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			under[rest] = value
		}
	}
	return under
}
