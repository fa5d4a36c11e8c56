package terminal

import (
	"fmt"
	"io"
	"sync"
	"unicode/utf8"
)

// screen is the only way from the box to the user's terminal. It notes what the box changes there, to undo it later.
type screen struct {
	out io.Writer
	// fail ends the session when the terminal takes no more output.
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
	s.written, s.midRune = true, endsMidRune(p[:n])
	if err != nil {
		s.fail(fmt.Errorf("write to the terminal: %w", err))
	}
	return n, err
}

func endsMidRune(p []byte) bool {
	r, size := utf8.DecodeLastRune(p)
	return r == utf8.RuneError && size == 1
}

// overlay writes the host's own drawing, which must leave the terminal's modes as it found them.
// While the box is within a sequence or a character it declines, unless told to break in.
func (s *screen) overlay(drawing string, breakIn bool) (drawn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel := s.parser.cancel()
	if s.released || (cancel != "" || s.midRune) && !breakIn {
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

// drawnOver tells whether the box may have covered the last overlay.
func (s *screen) drawnOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// release takes the terminal back from the box, and discards whatever the box writes from then on.
// If the box was cut short, its last line is ended too, so that the host's next words start on their own.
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
