package text

import "strconv"

// Exact is a string that keeps every byte in JSON, as a file's name must.
type Exact string

// MarshalText escapes what is not printable UTF-8.
func (e Exact) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(e))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText is the inverse of MarshalText.
func (e *Exact) UnmarshalText(escaped []byte) error {
	unquoted, err := strconv.Unquote(`"` + string(escaped) + `"`)
	*e = Exact(unquoted)
	return err
}

// Convert converts each element between string, Exact and []byte.
func Convert[To, From ~string | ~[]byte](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}
