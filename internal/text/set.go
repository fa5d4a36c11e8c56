package text

// SetOf returns the set of names, for fast lookup. It is never nil.
func SetOf[S ~string | ~[]byte](names []S) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[string(name)] = true
	}
	return set
}
