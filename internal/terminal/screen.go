package terminal

import (
	"fmt"
	"io"
	"sync"
)

// screen is the only way from the box to the user's terminal. It notes what the box changes there, to undo it later.
type screen struct {
	out io.Writer
	// fail ends the session when the terminal takes no more output.
	fail func(error)

	mu       sync.Mutex
	parser   parser
	released bool
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return len(p), nil
	}
	n, err := s.out.Write(p)
	s.parser.feed(p[:n])
	if err != nil {
		s.fail(fmt.Errorf("write to the terminal: %w", err))
	}
	return n, err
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
