package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
)

// Version is a file in a tree or in an index. The zero Version is no file.
type Version struct {
	Mode string `json:"mode,omitempty"`
	ID   string `json:"id,omitempty"`
}

// Exists is false for the zero Version.
func (v Version) Exists() bool { return v.ID != "" }

// Regular is false for no file, a link or a submodule.
func (v Version) Regular() bool { return strings.HasPrefix(v.Mode, "100") }

// Format is a repository's hash function, known by the length of its ids.
type Format int

// FormatOf is the format that an id is in.
func FormatOf(id string) Format { return Format(len(id)) }

// Zero is the id that stands for no object.
func (f Format) Zero() string { return strings.Repeat("0", int(f)) }

// Hash is the id of an object, such as a "blob", with this content.
func (f Format) Hash(kind string, content []byte) string {
	sum := f.NewHash(kind, int64(len(content)))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// NewHash is like Hash, for content that the caller streams into the result.
func (f Format) NewHash(kind string, size int64) hash.Hash {
	sum := sha1.New()
	if f == SHA256 {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "%s %d\x00", kind, size)
	return sum
}

// EmptyTree is the id of the tree with no files, which every repository knows.
func (f Format) EmptyTree() string { return f.Hash("tree", nil) }

// IndexInfo is a version as `update-index --index-info` reads it, which for no file is a removal.
func (f Format) IndexInfo(name string, v Version) string {
	if !v.Exists() {
		return "0 " + f.Zero() + "\t" + name
	}
	return v.Mode + " " + v.ID + "\t" + name
}

// Delta is a path at which two trees differ.
type Delta struct {
	Name     string
	From, To Version
}

// DiffTrees compares two trees or commits. It looks for no renames.
func DiffTrees(ctx context.Context, r Repo, from, to string) ([]Delta, error) {
	if from == to {
		return nil, nil
	}
	return diffTree(ctx, r, nil, from, to, "--")
}

// DiffCommits compares each commit with its parents. A line may name other parents after the commit.
func DiffCommits(ctx context.Context, r Repo, lines []string) ([]Delta, error) {
	if len(lines) == 0 {
		return nil, nil
	}
	return diffTree(ctx, r, Join(lines, '\n'), "--stdin", "-m", "--root", "--no-commit-id")
}

// diffTree fails above about two million files, because a few small nested trees can expand to billions. Git builds the
// whole list in memory before it prints, so an allocation limit enforces this. It does not read the index.
func diffTree(ctx context.Context, r Repo, input io.Reader, args ...string) (deltas []Delta, err error) {
	out, err := r.WithEnv("GIT_ALLOC_LIMIT=20m", "GIT_INDEX_FILE=").
		Pipe(ctx, input, append([]string{"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"}, args...)...)
	if err != nil && strings.Contains(err.Error(), "over limit") {
		return nil, errors.New("too many files have changed: the limit is about two million")
	}
	for record := range slices.Chunk(Split(out, 0), 2) {
		if fields := strings.Fields(strings.TrimPrefix(record[0], ":")); len(record) == 2 && len(fields) == 5 {
			deltas = append(deltas, Delta{Name: record[1], From: versionOf(fields[0], fields[2]), To: versionOf(fields[1], fields[3])})
		}
	}
	return deltas, err
}

func versionOf(mode, id string) Version {
	if mode == ModeAbsent {
		return Version{}
	}
	return Version{Mode: mode, ID: id}
}

// Renames maps each file that git finds moved between two trees or commits to its new name.
func Renames(ctx context.Context, r Repo, from, to string) (map[string]string, error) {
	out, err := r.Pipe(ctx, nil, "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", from, to, "--")
	renames := map[string]string{}
	for record := range slices.Chunk(Split(out, 0), 3) {
		if len(record) == 3 {
			renames[record[1]] = record[2]
		}
	}
	return renames, err
}

// DeltaNames returns the name of each delta.
func DeltaNames(deltas []Delta) []string {
	names := make([]string, len(deltas))
	for i, delta := range deltas {
		names[i] = delta.Name
	}
	return names
}

// SHA256 is the format of a repository made with --object-format=sha256.
const SHA256 Format = 64
