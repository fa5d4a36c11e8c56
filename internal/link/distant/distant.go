// Package distant carries a link to a machine that is far away, over connections that come and go.
//
// Each direction is one zstd stream whose bytes are counted. A side keeps what it has sent until the
// other has used it, so a new connection takes up where the last one broke off. The host names the
// session and its own count in the arguments of the program that it starts on the machine, and that
// program answers with a marker that has the machine's count. Frames follow at once.
package distant

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

const (
	// Patience is how long a session lasts without a connection.
	Patience = 2 * time.Minute

	// The 1 numbers this protocol. A machine speaks that of the guest that it was created with, for life.
	markerPrefix = "agentbox-link/1 "
	gone         = "gone"
	maxNoise     = 64 << 10
)

// errGone means that the machine no longer has the session.
var errGone = errors.New("the box's main process has ended")

// Request asks a machine for a connection to a session.
type Request struct {
	Session string
	// Attempt is 0 for a new session. It keeps a late connection from displacing its successor.
	Attempt uint64
	// Received counts the bytes that the host has.
	Received uint64
}

// String is the request as one word.
func (r Request) String() string { return fmt.Sprintf("%s.%d.%d", r.Session, r.Attempt, r.Received) }

// ParseRequest is the inverse of String.
func ParseRequest(word string) (r Request, err error) {
	if _, err := fmt.Sscanf(strings.ReplaceAll(word, ".", " "), "%s %d %d", &r.Session, &r.Attempt, &r.Received); err != nil {
		return r, fmt.Errorf("%q is no request for a link: %w", word, err)
	}
	return r, nil
}

// GoneMarker is the answer to a request for a session that does not exist.
const GoneMarker = markerPrefix + gone + "\n"

func readyMarker(received uint64) string { return fmt.Sprintf("%s%d\n", markerPrefix, received) }

// awaitMarker skips whatever a vendor's shell prints first, and returns the machine's count.
func awaitMarker(r *bufio.Reader) (uint64, error) {
	var noise []byte
	for start := 0; len(noise) < maxNoise; {
		b, err := r.ReadByte()
		if err != nil {
			return 0, unanswered(noise, err)
		}
		noise = append(noise, b)
		if b != '\n' {
			continue
		}
		if _, answer, ok := strings.Cut(string(noise[start:len(noise)-1]), markerPrefix); ok && answer == gone {
			return 0, errGone
		} else if ok {
			return strconv.ParseUint(answer, 10, 64)
		}
		start = len(noise)
	}
	return 0, unanswered(noise, io.ErrShortBuffer)
}

func unanswered(noise []byte, err error) error {
	const shown = 300
	if len(noise) == 0 {
		return fmt.Errorf("the box did not answer: %w", err)
	}
	return fmt.Errorf("the box did not answer, but said %q: %w", noise[max(0, len(noise)-shown):], err)
}
