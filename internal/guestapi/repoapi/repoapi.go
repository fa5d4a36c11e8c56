// Package repoapi defines the operations that move repositories over the link. The host calls them from package
// teleport and its subpackages, and guest/workspace handles them.
//
// Operation names and JSON keys must not change: a running box can be of an earlier release.
package repoapi

import (
	"encoding/json"
	"io"
)

const MaxRepos = 500

const StreamBuffer = 256 << 10

// WriteRequest and ReadRequest carry an argument that may be too large for an operation's own.
func WriteRequest(request any) func(io.ReadWriteCloser) error {
	return func(stream io.ReadWriteCloser) error { return json.NewEncoder(stream).Encode(request) }
}

func ReadRequest(stream io.Reader, request any) error { return json.NewDecoder(stream).Decode(request) }
