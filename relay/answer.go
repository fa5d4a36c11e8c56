package relay

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"agentbox/internal/text"
)

// MaxReason is the most characters that the reason for a denial may have.
const MaxReason = 1000

// Answer is the user's answer to a question.
type Answer struct {
	Yes bool `json:"yes"`
	// Reason tells the box why the answer is no. It may be empty.
	Reason string `json:"reason,omitempty"`
}

// Check refuses a reason that cannot be passed on.
func (a Answer) Check() error {
	if a.Yes && a.ReasonLine() != "" {
		return errors.New("only a denial takes a reason")
	}
	if length := utf8.RuneCountInString(a.Reason); length > MaxReason {
		return fmt.Errorf("the reason has %d characters, and may have %d\nShorten it, and give the agent the rest with `agentbox send`", length, MaxReason)
	}
	return nil
}

// ReasonLine returns the reason as one line of plain text, because git's protocols end a message at a newline.
func (a Answer) ReasonLine() string { return text.Line(strings.Join(strings.Fields(a.Reason), " ")) }

var errDenied = errors.New("the user said no")

// Err is nil for a yes. For a no, it is what the box and the audit log are told.
func (a Answer) Err() error {
	if a.Yes {
		return nil
	}
	if reason := a.ReasonLine(); reason != "" {
		return fmt.Errorf("%w: %s", errDenied, reason)
	}
	return errDenied
}
