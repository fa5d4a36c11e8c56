package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Blobs reads many blobs through one run of git, and writes many through another.
// It is not safe for concurrent use.
type Blobs struct {
	repo   Repo
	format Format
	// added holds the blobs that are not written yet.
	added map[string][]byte

	reader   *Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// OpenBlobs returns a Blobs, which starts git on first use. The caller closes it.
func OpenBlobs(r Repo, format Format) *Blobs {
	return &Blobs{repo: r, format: format, added: map[string][]byte{}}
}

// Close stops the git process that reads blobs.
func (b *Blobs) Close() error {
	if b.reader == nil {
		return nil
	}
	reader := b.reader
	b.reader = nil
	return errors.Join(b.requests.Close(), reader.Wait())
}

// ErrTooLarge means that a blob exceeds the limit given to Read.
var ErrTooLarge = errors.New("the file is too large")

// Read returns a blob of at most limit bytes.
func (b *Blobs) Read(ctx context.Context, id string, limit int64) ([]byte, error) {
	if content, ok := b.added[id]; ok {
		return content, nil
	}
	if err := b.startReader(ctx); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(b.requests, id); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	header, err := b.replies.ReadString('\n')
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("git has no object %s", id)
	}
	// A newline follows the content.
	if size > limit {
		if _, err := io.CopyN(io.Discard, b.replies, size+1); err != nil {
			return nil, err
		}
		return nil, ErrTooLarge
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(b.replies, content)
	return content[:size], err
}

func (b *Blobs) startReader(ctx context.Context) (err error) {
	if b.reader != nil {
		return nil
	}
	cmd := b.repo.Command(ctx, "cat-file", "--batch=%(objectsize)")
	if b.requests, err = cmd.StdinPipe(); err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.reader = cmd
	b.replies = bufio.NewReader(replies)
	return nil
}

// Add buffers a new blob and returns its id. Read sees it at once; git sees it after Write or EditTree.
func (b *Blobs) Add(content []byte) string {
	id := b.format.Hash("blob", content)
	b.added[id] = content
	return id
}

// Write stores the blobs that have been added.
func (b *Blobs) Write(ctx context.Context) error {
	if len(b.added) == 0 {
		return nil
	}
	_, err := b.fastImport(ctx, "")
	return err
}
