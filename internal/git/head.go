package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Head is what a checkout is on.
type Head struct {
	// Ref is empty if HEAD is detached, and Commit before the first commit.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
}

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

// Revisions selects, for rev-list, what tip leads to and none of the others does. Empty ones are left out.
func Revisions(tip string, others ...string) []string {
	return slices.Concat(strings.Fields(tip), []string{"--not"}, strings.Fields(strings.Join(others, " ")), []string{"--"})
}

func CountCommits(ctx context.Context, repo Repo, tip string, others ...string) (int, error) {
	if tip == "" {
		return 0, nil
	}
	count, err := repo.Output(ctx, append([]string{"rev-list", "--count"}, Revisions(tip, others...)...)...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}
