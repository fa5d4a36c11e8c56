package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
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

// OpenBlobs starts nothing until it is needed. The caller closes it.
func OpenBlobs(r Repo, format Format) *Blobs {
	return &Blobs{repo: r, format: format, added: map[string][]byte{}}
}

// Close ends the run of git that reads.
func (b *Blobs) Close() error {
	if b.reader == nil {
		return nil
	}
	reader := b.reader
	b.reader = nil
	return errors.Join(b.requests.Close(), reader.Wait())
}

// ErrTooLarge is for a blob past the reader's limit.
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

// Add returns the id of a new blob. Read finds it at once, and git after Write or EditTree.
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

// EditTree returns the tree of a commit, or for "" the empty tree, with some files replaced or removed.
// Unlike an index, it reads only the folders that hold them. To remove a name removes a folder of that name too.
func EditTree(ctx context.Context, r Repo, commit string, files map[string]Version) (string, error) {
	return (&Blobs{repo: r}).EditTree(ctx, commit, files)
}

// EditTree is the Repo's, for files that may be among the added blobs.
func (b *Blobs) EditTree(ctx context.Context, commit string, files map[string]Version) (string, error) {
	out, err := b.fastImport(ctx, commitScript(NewCommit{Base: commit, Files: files}, 0, `ls :1 ""`))
	if err != nil {
		return "", err
	}
	fields := strings.Fields(out)
	if len(fields) != 3 {
		return "", fmt.Errorf("git fast-import answered %q for a tree", out)
	}
	return fields[2], nil
}

// NewCommit is the tree of Base, which may be empty, with some files replaced or removed.
type NewCommit struct {
	// Base is the first parent, and Merging holds the others.
	Base    string
	Merging []string
	Files   map[string]Version
	Message string
}

// CreateCommit makes a commit by agentbox in one run of git, and moves no ref.
func CreateCommit(ctx context.Context, r Repo, commit NewCommit) (string, error) {
	out, err := (&Blobs{repo: r}).fastImport(ctx, commitScript(commit, time.Now().Unix(), "get-mark :1"))
	return strings.TrimSpace(out), err
}

// commitScript has git fast-import make the commit as mark 1, and answer a query about it.
func commitScript(commit NewCommit, when int64, query string) string {
	const branch = "refs/agentbox-scratch"
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter agentbox <agentbox@localhost> %d +0000\n", branch, when)
	fmt.Fprintf(&script, "data %d\n%s\n", len(commit.Message)+1, commit.Message)
	if commit.Base != "" {
		fmt.Fprintf(&script, "from %s\n", commit.Base)
	}
	for _, parent := range commit.Merging {
		fmt.Fprintf(&script, "merge %s\n", parent)
	}
	names := slices.Sorted(maps.Keys(commit.Files))
	for _, name := range names {
		if !commit.Files[name].Exists() {
			fmt.Fprintf(&script, "D %s\n", quote(name))
		}
	}
	for _, name := range names {
		if v := commit.Files[name]; v.Exists() {
			fmt.Fprintf(&script, "M %s %s %s\n", v.Mode, v.ID, quote(name))
		}
	}
	// A branch that is reset to nothing is not written.
	fmt.Fprintf(&script, "\n%s\nreset %s\n\n", query, branch)
	return script.String()
}

// fastImport writes the added blobs, and then runs the script.
func (b *Blobs) fastImport(ctx context.Context, script string) (string, error) {
	var input bytes.Buffer
	for _, content := range b.added {
		fmt.Fprintf(&input, "blob\ndata %d\n%s\n", len(content), content)
	}
	input.WriteString(script)
	// Names that differ only in case stay apart, whatever the disk is like.
	out, err := b.repo.WithConfig("fastimport.unpackLimit", "0").WithConfig("core.ignoreCase", "false").Pipe(ctx, &input, "fast-import", "--quiet")
	if err == nil {
		clear(b.added)
	}
	return out, err
}
