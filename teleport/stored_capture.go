package teleport

import (
	"context"
	"errors"
	"os"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
)

// StoredCapture is a capture whose content has been written to a file, so that later changes to the project do not
// affect it. It is stored as JSON.
type StoredCapture struct {
	// File is the path of the tar stream to send.
	File      string           `json:"file"`
	Checkouts []store.Repo     `json:"repos"`
	User      git.Config       `json:"user"`
	Borrowed  []provider.Share `json:"shares,omitempty"`
	// Verbatim lists, for each repository, the files that were copied from disk.
	Verbatim [][][]byte `json:"verbatim"`
}

// Store writes the capture to a new file. Call Claim and Pack first.
func (c *Capture) Store(file string) (*StoredCapture, error) {
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	stored := &StoredCapture{File: file, Checkouts: c.Repos(), User: c.Identity(), Borrowed: c.Shares(), Verbatim: make([][][]byte, len(c.checkouts))}
	for i, k := range c.checkouts {
		for _, f := range k.files {
			stored.Verbatim[i] = append(stored.Verbatim[i], []byte(f.path))
		}
	}
	return stored, errors.Join(c.write(out), out.Sync(), out.Close())
}

// Repos describes the repositories for the box's record.
func (s *StoredCapture) Repos() []store.Repo { return s.Checkouts }

// Identity is the user's name and address in git.
func (s *StoredCapture) Identity() git.Config { return s.User }

// Shares lists the host folders that the box must be able to read.
func (s *StoredCapture) Shares() []provider.Share { return s.Borrowed }

// Claim does nothing: the branch was created before the capture was stored.
func (s *StoredCapture) Claim(context.Context) error { return nil }

// Pack does nothing: the packs are in the file.
func (s *StoredCapture) Pack(context.Context, string) error { return nil }

// Send is like Capture.Send, but reports no progress.
func (s *StoredCapture) Send(ctx context.Context, client *link.Client, _ func(sent, total int64)) error {
	content, err := os.Open(s.File)
	if err != nil {
		return err
	}
	defer content.Close()
	c := &Capture{}
	for i, repo := range s.Checkouts {
		c.checkouts = append(c.checkouts, &checkout{Repo: repo, storedFiles: text.SetOf(s.Verbatim[i])})
	}
	err = c.restore(ctx, client, upload(content, func(int64) {}))
	s.Checkouts = c.Repos()
	return err
}
