package teleport

import (
	"context"
	"io"
	"path"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// ChangedFile is one file of a Diff. Its JSON keys are a promise.
type ChangedFile struct {
	// Path is in the project. From is set for a file that was moved.
	Path    string `json:"path"`
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`

	repo     store.Repo
	snapshot string
	names    []string
}

// ChangedFiles lists the files of a Diff, without their patches.
func ChangedFiles(ctx context.Context, repo store.Repo, snapshot string) (files []ChangedFile, err error) {
	var out strings.Builder
	err = diff(ctx, repo, snapshot, &out, []string{"--numstat", "-z"})
	for records := git.Split(out.String(), 0); err == nil && len(records) > 0; records = records[1:] {
		counts := strings.SplitN(records[0], "\t", 3)
		file := ChangedFile{Binary: counts[0] == "-", repo: repo, snapshot: snapshot, names: counts[2:]}
		file.Added, _ = strconv.Atoi(counts[0]) // A binary file has no counts.
		file.Removed, _ = strconv.Atoi(counts[1])
		if counts[2] == "" {
			file.From, file.names, records = path.Join(repo.Path, records[1]), records[1:3], records[2:]
		}
		file.Path = path.Join(repo.Path, file.names[len(file.names)-1])
		files = append(files, file)
	}
	return files, err
}

// Patch writes the file's part of the Diff.
func (f ChangedFile) Patch(ctx context.Context, out io.Writer) error {
	return diff(ctx, f.repo, f.snapshot, out, []string{"--patch"}, f.names...)
}
