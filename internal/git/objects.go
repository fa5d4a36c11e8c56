package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

var pathQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

func quote(path string) string { return `"` + pathQuoting.Replace(path) + `"` }

// WithObjectDir returns a Repo that writes new objects and packs to dir, and also reads those in others.
func (r Repo) WithObjectDir(dir string, others ...string) Repo {
	quoted := make([]string, len(others))
	for i, other := range others {
		quoted[i] = quote(other)
	}
	return r.WithEnv("GIT_OBJECT_DIRECTORY="+dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(quoted, ":"))
}

// HashFiles returns the id that each file would have if it were added.
func HashFiles(ctx context.Context, r Repo, paths []string, options ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = quote(path)
	}
	out, err := r.Pipe(ctx, Join(quoted, '\n'), append([]string{"hash-object", "--stdin-paths"}, options...)...)
	return Split(out, '\n'), err
}

// AsAgentbox returns a Repo that commits as agentbox, and turns off the user's settings that could make that fail.
func (r Repo) AsAgentbox() Repo {
	return r.WithConfig("core.safecrlf", "false").WithConfig("core.sparseCheckout", "false").WithConfig("core.splitIndex", "false").
		WithEnv("GIT_AUTHOR_NAME=agentbox", "GIT_AUTHOR_EMAIL=agentbox@localhost", "GIT_COMMITTER_NAME=agentbox", "GIT_COMMITTER_EMAIL=agentbox@localhost")
}

// CommitTree makes a commit, and moves no ref.
func CommitTree(ctx context.Context, r Repo, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	// A message can be too long for an argument.
	out, err := r.Pipe(ctx, strings.NewReader(message+"\n"), args...)
	return strings.TrimSpace(out), err
}

// PackObjects packs the objects reachable from wanted. It reuses existing deltas and computes no new ones. The
// destination is "--stdout" or a prefix for the pack's path. In a partial clone it skips missing objects.
func PackObjects(ctx context.Context, r Repo, partial bool, wanted []string, out io.Writer, destination string) error {
	repo := r.WithEnv("GIT_NO_REPLACE_OBJECTS=1")
	args := []string{"rev-list", "--objects", "--no-object-names"}
	if partial {
		args = append(args, "--missing=allow-any", "--ignore-missing")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	list := repo.WithEnv("GIT_FLUSH=0").Command(ctx, append(args, "--stdin")...)
	list.Stdin = Join(wanted, '\n')
	list.Stdout = writer
	pack := repo.Command(ctx, "pack-objects", "-q", "--window=0", "--compression=1", "--delta-base-offset", destination)
	pack.Stdin = reader
	pack.Stdout = out

	listed := make(chan error, 1)
	go func() {
		defer writer.Close()
		listed <- list.Run()
	}()
	err = pack.Run()
	_ = reader.Close()
	return errors.Join(err, <-listed)
}

// CopyObjects copies to another repository the objects that are reachable from wanted and not from known.
func CopyObjects(ctx context.Context, r Repo, to Repo, wanted, known []string) error {
	revisions := slices.Concat(wanted, Excluded(known...))
	pack, packing := io.Pipe()
	defer pack.Close()
	go func() { packing.CloseWithError(PackObjects(ctx, r, false, revisions, packing, "--stdout")) }()
	_, err := to.Pipe(ctx, pack, "unpack-objects", "-q")
	return err
}

// Object describes an object. Its ID is empty if it does not exist.
type Object struct {
	ID   string
	Size int64
}

// LookupObjects looks up each of names, in one run.
func LookupObjects(ctx context.Context, r Repo, names ...string) ([]Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := r.Pipe(ctx, Join(names, '\n'), "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	lines := Split(out, '\n')
	if len(lines) != len(names) {
		return nil, fmt.Errorf("git returned %d results for %d objects", len(lines), len(names))
	}
	objects := make([]Object, len(names))
	for i, line := range lines {
		id, size, _ := strings.Cut(line, " ")
		if size, err := strconv.ParseInt(size, 10, 64); err == nil {
			objects[i] = Object{ID: id, Size: size}
		}
	}
	return objects, nil
}

// Resolve returns the id of the object that name stands for, or "".
func Resolve(ctx context.Context, r Repo, name string) (string, error) {
	objects, err := LookupObjects(ctx, r, name)
	if err != nil {
		return "", err
	}
	return objects[0].ID, nil
}
