// Package resumable is a byte stream to a remote machine that resumes after a lost connection.
//
// Each direction is one zstd stream whose bytes are counted. Each side buffers what it has sent until the other has
// consumed it, so a new connection resumes where the last one broke. The host passes the session's id and its own count
// as an argument to the program that it starts on the machine. That program replies with a marker line that has the
// machine's count, and frames follow.
package resumable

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
	// ReconnectTimeout is how long a session lasts without a connection.
	ReconnectTimeout = 2 * time.Minute

	// The 1 is the protocol's version. A machine always speaks the version of the guest that it was created with.
	markerPrefix = "agentbox-link/1 "
	gone         = "gone"
	maxBanner    = 64 << 10
)

// errGone means that the machine no longer has the session.
var errGone = errors.New("the box's main process has ended")

// Request asks a machine for a connection to a session.
type Request struct {
	Session string
	// Attempt is 0 for a new session, and grows with each connection, so that a delayed one cannot replace a newer one.
	Attempt uint64
	// Received counts the bytes that the host has received.
	Received uint64
}

// String is the request as one word.
func (r Request) String() string { return fmt.Sprintf("%s.%d.%d", r.Session, r.Attempt, r.Received) }

// ParseRequest is the inverse of String.
func ParseRequest(word string) (r Request, err error) {
	if _, err := fmt.Sscanf(strings.ReplaceAll(word, ".", " "), "%s %d %d", &r.Session, &r.Attempt, &r.Received); err != nil {
		return r, fmt.Errorf("%q is not a valid request for a link: %w", word, err)
	}
	return r, nil
}

// GoneMarker is the answer to a request for a session that does not exist.
const GoneMarker = markerPrefix + gone + "\n"

func readyMarker(received uint64) string { return fmt.Sprintf("%s%d\n", markerPrefix, received) }

// awaitMarker skips any banner that a vendor's shell prints first, and returns the machine's count.
func awaitMarker(r *bufio.Reader) (uint64, error) {
	var banner []byte
	for start := 0; len(banner) < maxBanner; {
		b, err := r.ReadByte()
		if err != nil {
			return 0, noMarkerError(banner, err)
		}
		banner = append(banner, b)
		if b != '\n' {
			continue
		}
		if _, answer, ok := strings.Cut(string(banner[start:len(banner)-1]), markerPrefix); ok && answer == gone {
			return 0, errGone
		} else if ok {
			return strconv.ParseUint(answer, 10, 64)
		}
		start = len(banner)
	}
	return 0, noMarkerError(banner, io.ErrShortBuffer)
}

func noMarkerError(banner []byte, err error) error {
	const shown = 300
	if len(banner) == 0 {
		return fmt.Errorf("the box did not answer: %w", err)
	}
	return fmt.Errorf("the box did not answer, but printed %q: %w", banner[max(0, len(banner)-shown):], err)
}
