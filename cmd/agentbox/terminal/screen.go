package terminal

import (
	"fmt"
	"io"
	"sync"
	"unicode/utf8"
)

// screen passes the box's output to the user's terminal. It records the modes that the box changes, to undo them later.
type screen struct {
	out io.Writer
	// fail ends the session when a write to the terminal fails.
	fail func(error)

	mu       sync.Mutex
	parser   parser
	released bool
	// written tells whether the box has written since the last overlay, and midRune whether it stopped within a character.
	written, midRune bool
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return len(p), nil
	}
	n, err := s.out.Write(p)
	s.parser.feed(p[:n])
	s.written = true
	s.midRune = endsMidRune(p[:n])
	if err != nil {
		s.fail(fmt.Errorf("write to the terminal: %w", err))
	}
	return n, err
}

func endsMidRune(p []byte) bool {
	r, size := utf8.DecodeLastRune(p)
	return r == utf8.RuneError && size == 1
}

// overlay writes the host's drawing, which must not change the terminal's modes. It returns false if the box is in the
// middle of a sequence or a character, unless force is set.
func (s *screen) overlay(drawing string, force bool) (drawn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel := s.parser.cancel()
	busy := cancel != "" || s.midRune
	if s.released || busy && !force {
		return false
	}
	s.parser.feed([]byte(cancel))
	s.written = false
	s.midRune = false
	if _, err := io.WriteString(s.out, cancel+drawing); err != nil {
		s.fail(fmt.Errorf("write to the terminal: %w", err))
	}
	return true
}

// drawnOver reports whether the box may have covered the last overlay.
func (s *screen) drawnOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// release restores the terminal, and discards the box's output from then on. If the box was cut short, it also ends the
// last line, so that the host's next message starts on a new one.
func (s *screen) release(cutShort bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true

	undo := s.parser.cancel() + s.parser.modes.undo()
	if cutShort && s.parser.midLine {
		undo += "\r\n"
	}
	if undo == "" {
		return nil
	}
	_, err := io.WriteString(s.out, undo)
	return err
}
