package text

import (
	"io"
	"unicode/utf8"
)

// NewWriter returns a writer that passes on to w what Block makes of its input, however that is split into writes.
// Close writes the few bytes that may be held back, and leaves w open.
func NewWriter(w io.Writer) io.WriteCloser {
	return &writer{to: w}
}

type writer struct {
	to   io.Writer
	held string
}

func (w *writer) Write(p []byte) (int, error) {
	all := w.held + string(p)
	n := completeLength(all)
	w.held = all[n:]
	if err := w.emit(all[:n]); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	rest := w.held
	w.held = ""
	return w.emit(rest)
}

func (w *writer) emit(s string) error {
	if s == "" {
		return nil
	}
	_, err := io.WriteString(w.to, Block(s))
	return err
}

// completeLength is the length of the part of s that later bytes cannot change: all but half a CRLF or part of a rune.
func completeLength(s string) int {
	for i := max(0, len(s)-utf8.UTFMax+1); i < len(s); i++ {
		if s[i:] == "\r" || !utf8.FullRuneInString(s[i:]) {
			return i
		}
	}
	return len(s)
}
