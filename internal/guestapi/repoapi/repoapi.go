// Package repoapi defines the operations that move repositories over the link. The host calls them from package
// teleport and its subpackages, and guest/workspace handles them.
//
// Operation names and JSON keys must not change: a running box can be of an earlier release.
package repoapi

import (
	"encoding/json"
	"io"
)

// MaxRepos is the most repositories that one project may hold.
const MaxRepos = 500

// StreamBuffer is the size of the buffer at each end of a stream of files.
const StreamBuffer = 256 << 10

// WriteRequest sends an argument as JSON on an operation's stream. It is for arguments that may exceed the link's size
// limit.
func WriteRequest(request any) func(io.ReadWriteCloser) error {
	return func(stream io.ReadWriteCloser) error { return json.NewEncoder(stream).Encode(request) }
}

// ReadRequest decodes what WriteRequest sent.
func ReadRequest(stream io.Reader, request any) error { return json.NewDecoder(stream).Decode(request) }
