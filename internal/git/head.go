package git

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/text"
)

// Head is the branch and the commit that a checkout is on.
type Head struct {
	// Ref is empty if HEAD is detached, and Commit before the first commit.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// ReadHead reads HEAD, which may be detached or have no commit yet.
func ReadHead(ctx context.Context, repo Repo) (h Head, err error) {
	out, err := repo.Output(ctx, "rev-parse", "--revs-only", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return h, err
	}
	if out == "" {
		h.Ref, err = repo.Output(ctx, "symbolic-ref", "HEAD")
		return h, err
	}
	h.Commit, h.Ref, _ = strings.Cut(out, "\n")
	if h.Ref == "HEAD" {
		h.Ref = ""
	}
	return h, nil
}

func (h Head) String() string {
	if h.Ref == "" {
		return "the detached HEAD"
	}
	return strings.TrimPrefix(h.Ref, "refs/heads/")
}

// Revisions returns the rev-list arguments that select the commits reachable from tips and not from others. It skips
// empty others.
func Revisions(tips []string, others ...string) []string {
	return slices.Concat(tips, []string{"--not"}, NonEmpty(others...), []string{"--"})
}

// CountCommits counts the commits reachable from tip and not from others. An empty tip has none.
func CountCommits(ctx context.Context, repo Repo, tip string, others ...string) (int, error) {
	if tip == "" {
		return 0, nil
	}
	count, err := repo.Output(ctx, append([]string{"rev-list", "--count"}, Revisions([]string{tip}, others...)...)...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// Excluded puts a ^ before each commit, which makes git leave out its history.
func Excluded(commits ...string) []string { return text.Prefixed("^", commits) }

// NonEmpty returns ids without the empty ones, which stand for no commit.
func NonEmpty(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" })
}
