package relay

import (
	"bytes"
	"io"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// maxMessageLine is the length at which a Redactor stops waiting for the end of a line.
const maxMessageLine = 64 << 10

// promptFailure matches what git and ssh print when they need to prompt and have no terminal.
var promptFailure = text.LazyRegexp(`terminal prompts disabled|Permission denied \(|Host key verification failed|Git credentials for .* not found`)

// Redactor copies a program's messages to W line by line, and removes the credentials from any URL in them.
type Redactor struct {
	W io.Writer
	// URL is the remote that git is connected to, if any.
	URL string
	// SawPrompt is set once a message has said that git or ssh could not prompt the user.
	SawPrompt bool

	pending []byte
}

func (r *Redactor) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	end := bytes.LastIndexAny(r.pending, "\r\n") + 1
	if len(r.pending) > maxMessageLine {
		end = len(r.pending)
	}
	return len(p), r.writePending(end)
}

// Flush writes the last line, if it has no line end.
func (r *Redactor) Flush() error { return r.writePending(len(r.pending)) }

func (r *Redactor) writePending(end int) error {
	if end == 0 {
		return nil
	}
	r.SawPrompt = r.SawPrompt || promptFailure().Match(r.pending[:end])
	_, err := io.WriteString(r.W, git.StripMessages(string(r.pending[:end]), r.URL))
	r.pending = slices.Delete(r.pending, 0, end)
	return err
}
