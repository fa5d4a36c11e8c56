package text

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file that a person has saved, and refuses one of over limit bytes.
// It drops a byte order mark, and turns UTF-16 that has one into UTF-8.
func Read(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %s", Bytes(limit))
	}
	return data, err
}
