package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// SavedRefs is the prefix of the refs that keep the work of destroyed boxes.
const SavedRefs = "refs/agentbox-saved/"

func newSaveRequest(ctx context.Context, box store.Box) (request repoapi.SaveRequest, err error) {
	request.Repos = map[string]repoapi.HostRepo{}
	for i, repo := range box.Repos {
		host := repoapi.HostRepo{Base: repo.Base, SHA256: git.FormatOf(repo.Base) == git.SHA256, Gone: repo.Gone()}
		if host.Gone && i == 0 {
			return request, repo.CheckPresent()
		}
		if !host.Gone {
			if host.Pinned, err = PinnedCommits(ctx, repo); err != nil {
				return request, err
			}
			if err := readFilters(ctx, repo.Git(), &host); err != nil {
				return request, err
			}
			// A box from an earlier release did not record which files arrived private, so the host lists them.
			status, _ := git.Status(ctx, repo.Git().WithoutFilters(host.Filters)) // A checkout that git cannot read must not keep the box from being saved.
			for _, change := range status {
				if privatefile.OwnerOnly(repo.WorkTree, change.Path()) {
					host.Private = append(host.Private, text.Exact(change.Path()))
				}
			}
		}
		request.Repos[repo.Path] = host
	}
	return request, nil
}

// Omissions reports what saving the box would leave out now. It changes nothing in the box.
func Omissions(ctx context.Context, client *link.Client, box store.Box) ([]repoapi.Omission, error) {
	request, err := newSaveRequest(ctx, box)
	if err != nil {
		return nil, err
	}
	report, err := repoapi.OpOmissions.Stream(ctx, client, link.None{}, repoapi.WriteRequest(request))
	return report.Omitted, err
}

// CommitAll has the box commit all of its uncommitted work, and lists its repositories.
func (f *Fetcher) CommitAll(ctx context.Context, box store.Box, destroying bool) ([]repoapi.RepoWork, error) {
	request, err := newSaveRequest(ctx, box)
	if err != nil {
		return nil, err
	}
	request.Last = destroying
	repos, err := repoapi.OpCommitAll.Stream(ctx, f.Client, link.None{}, repoapi.WriteRequest(request))
	if err != nil {
		return nil, err
	}
	if len(repos) > 2*repoapi.MaxRepos {
		return nil, fmt.Errorf("the box holds more than %d repositories", 2*repoapi.MaxRepos)
	}
	for _, source := range repos {
		if slices.ContainsFunc(source.Shallow, func(id string) bool { return !git.IsID(id) }) {
			return nil, errors.New("the box named something other than a commit as the end of its history")
		}
	}
	return repos, nil
}

// SaveRefs fetches the refs of source, and stores them under prefix. earlier counts the refs that this box has already
// saved in the repository. If there are too many, it deletes the tags from source: the archive has them too.
func (f *Fetcher) SaveRefs(ctx context.Context, repo store.Repo, prefix string, source repoapi.RepoWork, earlier int) error {
	if earlier+len(source.Refs) > maxRefs {
		maps.DeleteFunc(source.Refs, func(name, _ string) bool { return strings.HasPrefix(name, "tags/") })
	}
	if count := earlier + len(source.Refs); count > maxRefs {
		return fmt.Errorf("the box has %d refs, and at most %d can come to the host", count, maxRefs)
	}
	return f.fetchAll(ctx, repo, repoapi.RepoRefs{GitDir: source.GitDir, Refs: source.Refs, LFS: source.LFS}, func(refs map[string]string) error {
		return git.SetRefs(ctx, repo.Git(), Prefixed(prefix, refs))
	})
}

// Prefixed puts a prefix and a slash before each name.
func Prefixed(prefix string, refs map[string]string) map[string]string {
	prefixed := map[string]string{}
	for name, id := range refs {
		prefixed[prefix+"/"+name] = id
	}
	return prefixed
}

// Archive writes a tar file of everything that the refs from the last CommitAll do not hold. The host never unpacks
// it.
func (f *Fetcher) Archive(ctx context.Context, to io.Writer) (repoapi.FileReport, error) {
	limit := f.Quota + repoapi.MaxIgnoredBytes
	return repoapi.OpArchive.Stream(ctx, f.Client, link.None{}, func(stream io.ReadWriteCloser) error {
		n, err := io.Copy(to, io.LimitReader(stream, limit+1))
		if n > limit {
			return fmt.Errorf("its files outside git come to more than %s, which the setting box.landingQuota raises", text.Bytes(limit))
		}
		return err
	})
}

func readFilters(ctx context.Context, repo git.Repo, host *repoapi.HostRepo) error {
	config, err := git.ReadConfig(ctx, repo)
	host.Filters = config.Filters()
	if len(host.Filters) == 0 {
		return err
	}
	// A checkout that git cannot read must not keep the box from being saved.
	tracked, _ := repo.Pipe(ctx, nil, "ls-files", "-z")
	filters, _ := git.FiltersOf(ctx, repo, git.Split(tracked, 0))
	host.Filtered = map[text.Exact]string{}
	for name, filter := range filters {
		if slices.Contains(host.Filters, filter) {
			host.Filtered[text.Exact(name)] = filter
		}
	}
	return nil
}
