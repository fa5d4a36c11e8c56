package git

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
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

// AsAgentbox returns a Repo whose commits depend on no one's identity, and that no setting can refuse.
func (r Repo) AsAgentbox() Repo {
	return r.WithConfig("core.safecrlf", "false").WithConfig("core.sparseCheckout", "false").WithConfig("core.splitIndex", "false").
		WithEnv("GIT_AUTHOR_NAME=agentbox", "GIT_AUTHOR_EMAIL=agentbox@localhost", "GIT_COMMITTER_NAME=agentbox", "GIT_COMMITTER_EMAIL=agentbox@localhost")
}

// CommitTree makes a commit, and moves no ref.
func CommitTree(ctx context.Context, r Repo, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message, tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.Output(ctx, args...)
}

// PackObjects packs all that wanted leads to. It reuses the deltas that there are, and looks for no more.
// The destination is "--stdout" or the start of the pack's path. In a partial clone, what is missing is left out.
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

// CopyObjects gives another repository all that wanted leads to, and that the commits in known do not.
func CopyObjects(ctx context.Context, r Repo, to Repo, wanted, known []string) error {
	revisions := slices.Clone(wanted)
	for _, commit := range known {
		revisions = append(revisions, "^"+commit)
	}
	pack, packing := io.Pipe()
	defer pack.Close()
	go func() { packing.CloseWithError(PackObjects(ctx, r, false, revisions, packing, "--stdout")) }()
	_, err := to.Pipe(ctx, pack, "unpack-objects", "-q")
	return err
}
