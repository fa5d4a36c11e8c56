package teleport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// commitRange selects the objects of a repository in the box that Want leads to and Have does not.
type commitRange struct {
	GitDir string   `json:"gitDir"`
	Want   []string `json:"want"`
	Have   []string `json:"have"`
}

func (r commitRange) revisions() []string {
	revisions := slices.Clone(r.Want)
	for _, id := range r.Have {
		revisions = append(revisions, "^"+id)
	}
	return revisions
}

const opLargestCommitted link.Op[commitRange, largeFile] = "largest-committed"

var lfsPointerSize = regexp.MustCompile(`(?m)^oid sha256:[0-9a-f]{64}\nsize ([0-9]+)$`)

// ExplainQuota adds the name of the largest file in the commits that could not land to an error
// about the quota. It returns any other error as it is.
func (c *Fetcher) ExplainQuota(ctx context.Context, repo store.Repo, boxGitDir string, commits []string, err error) error {
	if !errors.Is(err, errQuota) {
		return err
	}
	host, readErr := readPrivate(ctx, repo)
	if readErr != nil {
		return err
	}
	largest, askErr := opLargestCommitted.Call(ctx, c.Client, commitRange{GitDir: boxGitDir, Want: commits, Have: slices.Collect(maps.Values(host.refs))})
	if askErr != nil || len(largest.Name) == 0 {
		return err
	}
	name := text.Line(path.Join(repo.Path, string(largest.Name)))
	return fmt.Errorf("%w. The largest file that could not land is %.300s (%s)", err, name, text.Bytes(largest.Size))
}

// largestCommitted counts an LFS pointer as the file that it stands for.
func largestCommitted(ctx context.Context, commits commitRange) (largest largeFile, err error) {
	repo := git.Repo{}.WithEnv("GIT_DIR="+commits.GitDir, "GIT_NO_LAZY_FETCH=1")
	out, err := repo.Pipe(ctx, git.Join(commits.revisions(), '\n'),
		"rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
	if err != nil {
		return largest, err
	}
	out, err = repo.Pipe(ctx, strings.NewReader(out), "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)")
	if err != nil {
		return largest, err
	}
	hasLFS := ondisk.Exists(filepath.Join(commits.GitDir, "lfs/objects"))
	var pointers []string
	names := map[string]string{}
	for _, line := range git.Split(out, '\n') {
		fields := strings.SplitN(line, " ", 4)
		if len(fields) < 4 || fields[0] != "blob" {
			continue
		}
		size, _ := strconv.ParseInt(fields[2], 10, 64) // Git wrote it.
		largest = largest.orLarger(fields[3], size)
		if hasLFS && size >= minPointer && size < maxPointer {
			pointers = append(pointers, fields[1])
			names[fields[1]] = fields[3]
		}
	}
	out, err = repo.Pipe(ctx, git.Join(pointers, '\n'), "cat-file", "--batch=\x01%(objectname)")
	for _, blob := range strings.Split(out, "\x01") {
		id, content, _ := strings.Cut(blob, "\n")
		if match := lfsPointerSize.FindStringSubmatch(content); match != nil {
			size, _ := strconv.ParseInt(match[1], 10, 64) // It is all digits.
			largest = largest.orLarger(names[id], size)
		}
	}
	return largest, err
}

func (f largeFile) orLarger(name string, size int64) largeFile {
	if size > f.Size {
		return largeFile{Name: text.Exact(name), Size: size}
	}
	return f
}
