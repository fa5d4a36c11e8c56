package git

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/teleport/landing"
)

// maxListedRefs bounds the refs that are read from one fetch.
const maxListedRefs = 100000

// fetch serves a box's fetch, and records where the remote's refs are. A review then knows which commits are other people's.
func (h *Handler) fetch(ctx context.Context, r remote, protocol int, input io.Reader, output, messages io.Writer) error {
	if r.access == projectRemote {
		listing := newRefListing(func(refs map[string]string) {
			if err := landing.RecordPublished(ctx, r.repo, r.name, refs); err != nil && ctx.Err() == nil {
				slog.Warn("record the refs of a remote", "box", r.box.Name, "error", err)
			}
		})
		input = io.TeeReader(input, listing.requests)
		output = io.MultiWriter(listing.responses, output)
	}
	err := r.uploadPack(ctx, protocol, input, output, messages)
	if errors.Is(err, errOldServer) {
		return h.serveMirror(ctx, r, input, output, messages)
	}
	return err
}

// refListing reads the list of branches and tags from the start of a fetch, in any version of git's protocol.
type refListing struct {
	// requests takes what the box sends, and responses what the remote sends, before the other side gets it.
	requests, responses *packetScanner
	found               func(refs map[string]string)

	mu   sync.Mutex
	refs map[string]string
	done bool
}

// newRefListing calls found at most once, before the box gets the end of the list.
func newRefListing(found func(refs map[string]string)) *refListing {
	l := &refListing{found: found, refs: map[string]string{}}
	l.requests = &packetScanner{handle: l.request}
	l.responses = &packetScanner{handle: l.response}
	return l
}

// request ends the listing at any command but ls-refs. The answer to another could repeat text that the box has chosen.
func (l *refListing) request(kind packetKind, line string) (more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if command, isCommand := strings.CutPrefix(line, "command="); kind == kindMalformed || isCommand && command != "ls-refs" {
		l.done = true
	}
	return !l.done
}

func (l *refListing) response(kind packetKind, line string) (more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.done:
	case kind == kindMalformed:
		l.done = true
	case kind == kindFlush && len(l.refs) > 0:
		l.done = true
		l.found(l.refs)
	case len(l.refs) < maxListedRefs:
		// Capabilities follow a NUL, and attributes a space.
		line, _, _ = strings.Cut(line, "\x00")
		id, rest, _ := strings.Cut(line, " ")
		ref, _, _ := strings.Cut(rest, " ")
		isBranchOrTag := strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")
		if isBranchOrTag && git.IsID(id) && git.IsRef(ref) {
			l.refs[ref] = id
		}
	}
	return !l.done
}

type packetKind int

const (
	kindLine packetKind = iota
	kindFlush
	kindMalformed
)

// packetScanner splits what is written to it into git's pkt-lines, until handle returns false. A write never fails.
type packetScanner struct {
	handle  func(kind packetKind, line string) (more bool)
	pending []byte
	started bool
	stopped bool
}

func (s *packetScanner) Write(data []byte) (int, error) {
	const header = 4
	if s.stopped || len(data) == 0 {
		return len(data), nil
	}
	s.pending = append(s.pending, data...)
	// An empty line, which answers git's connect command, comes before the remote's packets.
	if !s.started && s.pending[0] == '\n' {
		s.pending = s.pending[1:]
	}
	s.started = true
	for !s.stopped && len(s.pending) >= header {
		parsed, err := strconv.ParseUint(string(s.pending[:header]), 16, 16)
		size := max(int(parsed), header)
		kind := kindLine
		switch {
		case err != nil:
			kind = kindMalformed
		case parsed == 0:
			kind = kindFlush
		case len(s.pending) < size:
			return len(data), nil
		}
		s.stopped = !s.handle(kind, strings.TrimSuffix(string(s.pending[header:size]), "\n"))
		s.pending = s.pending[size:]
	}
	return len(data), nil
}
