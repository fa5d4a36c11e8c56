package cli

import (
	"io"
	"os"

	"agentbox/internal/text"
)

// asText keeps a box's output from controlling a terminal. A file or a pipe gets it unchanged.
func asText(f *os.File) io.WriteCloser {
	if isTerminal(f) {
		return text.NewWriter(f)
	}
	return nopCloser{Writer: f}
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
