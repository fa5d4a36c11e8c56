package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

func largestUncommitted(ctx context.Context, repo git.Repo) (largest repoapi.LargestFile, err error) {
	status, err := boxStatus(ctx, repo)
	if err != nil {
		return largest, fmt.Errorf("read the status of %s: %w", repo.Dir, err)
	}
	for _, change := range status {
		if info, err := os.Lstat(filepath.Join(repo.Dir, change.Path())); err == nil && info.Mode().IsRegular() {
			largest = larger(largest, change.Path(), info.Size())
		}
	}
	return largest, nil
}

// largestCommitted finds the largest file in a range of commits. An LFS pointer counts with the size of its file.
func largestCommitted(ctx context.Context, commits repoapi.CommitRange) (largest repoapi.LargestFile, err error) {
	repo := git.Repo{}.WithEnv("GIT_DIR="+commits.GitDir, "GIT_NO_LAZY_FETCH=1")
	out, err := repo.Pipe(ctx, git.Join(commits.Revisions(), '\n'),
		"rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
	if err != nil {
		return largest, err
	}
	out, err = repo.Pipe(ctx, strings.NewReader(out), "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)")
	if err != nil {
		return largest, err
	}
	hasLFS := ondisk.Exists(filepath.Join(commits.GitDir, "lfs/objects"))
	// pointers maps the blobs that may be LFS pointers to their names.
	pointers := map[string]string{}
	for _, line := range git.Split(out, '\n') {
		fields := strings.SplitN(line, " ", 4)
		if len(fields) < 4 || fields[0] != "blob" {
			continue
		}
		size, _ := strconv.ParseInt(fields[2], 10, 64) // Git prints a valid number.
		largest = larger(largest, fields[3], size)
		if hasLFS && size >= git.MinLFSPointer && size < git.MaxLFSPointer {
			pointers[fields[1]] = fields[3]
		}
	}
	out, err = repo.Pipe(ctx, git.Join(slices.Sorted(maps.Keys(pointers)), '\n'), "cat-file", "--batch=\x01%(objectname)")
	for _, blob := range strings.Split(out, "\x01") {
		id, content, _ := strings.Cut(blob, "\n")
		for _, pointer := range git.FindLFSPointers(content) {
			largest = larger(largest, pointers[id], pointer.Size)
		}
	}
	return largest, err
}

func larger(f repoapi.LargestFile, name string, size int64) repoapi.LargestFile {
	if size > f.Size {
		return repoapi.LargestFile{Name: text.Exact(name), Size: size}
	}
	return f
}
