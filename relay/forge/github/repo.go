package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
	"agentbox/relay/forge"
)

// ghRepo is a repository as gh names it.
type ghRepo struct{ host, owner, name string }

func (r ghRepo) String() string { return r.host + "/" + r.owner + "/" + r.name }

// ghClient runs the host's gh on one of the project's repositories.
type ghClient struct {
	env []string
	// repo is the repository on the host. origin names its remote for the box's branch, and originRepo is that on GitHub.
	repo       store.Repo
	origin     string
	originRepo ghRepo
	// target is originRepo, unless --repo has selected another remote, such as the upstream of a fork.
	target ghRepo
}

// newGHClient finds the repository for a folder in the box. dir and wanted, the value of --repo, come from the box,
// so they only select among the entries of the host's record.
func newGHClient(ctx context.Context, box *relay.Box, dir, wanted string) (*ghClient, error) {
	record, err := box.Record(ctx)
	if err != nil {
		return nil, err
	}
	c := &ghClient{env: box.Env()}
	for i, repo := range record.Repos {
		if i == 0 || strings.HasPrefix(dir+"/", repo.BoxDir()+"/") {
			c.repo = repo
		}
	}
	remotes := c.repo.Remotes
	if len(remotes) == 0 {
		return nil, fmt.Errorf("%s had no remote when the box was made, so gh has no repository to work on", c.repo.BoxDir())
	}
	origin := remotes[max(0, slices.IndexFunc(remotes, func(r store.Remote) bool { return r.Name == "origin" }))]
	c.origin = origin.Name
	c.originRepo, err = c.locate(ctx, origin)
	if err != nil || wanted == "" {
		c.target = c.originRepo
		return c, err
	}
	for _, recorded := range slices.Concat([]store.Remote{origin}, remotes) {
		// An error only means that this remote is not the wanted one.
		c.target, err = c.locate(ctx, recorded)
		if err == nil && c.target.hasName(wanted) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%.200q is not a remote of this project: leave --repo out to work on %s", wanted, c.originRepo)
}

func (r ghRepo) hasName(name string) bool {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "https://"), ".git")
	return strings.EqualFold(name, r.String()) || strings.EqualFold(name, r.owner+"/"+r.name)
}

// headName returns the name by which the target knows a branch of originRepo.
func (c *ghClient) headName(branch string) string {
	if c.target == c.originRepo {
		return branch
	}
	return c.originRepo.owner + ":" + branch
}

// isBoxBranch reports whether a branch of the target is the one that agentbox created for the box.
func (c *ghClient) isBoxBranch(branch string) bool {
	return c.target == c.originRepo && c.repo.Owned && branch == c.repo.Branch
}

// locate returns the GitHub repository that a remote's URL points to.
func (c *ghClient) locate(ctx context.Context, recorded store.Remote) (ghRepo, error) {
	repo, overSSH, ok := parseGHRepo(recorded.URL)
	if !ok {
		return repo, forge.NotHostedError(fmt.Sprintf("the remote %s (%s) is not a GitHub repository, so gh cannot work on it", recorded.Name, recorded.URL))
	}
	if overSSH && repo.host != "github.com" {
		// The host may be an alias. With -G, ssh prints its settings without connecting.
		settings, err := c.output(ctx, "ssh", "-G", "--", repo.host)
		if err != nil {
			return repo, fmt.Errorf("look up the SSH host %s: %w", repo.host, err)
		}
		_, rest, _ := strings.Cut("\n"+settings, "\nhostname ")
		host, _, _ := strings.Cut(rest, "\n")
		repo.host = cmp.Or(host, repo.host)
	}
	if repo.host == "ssh.github.com" || repo.host == "www.github.com" {
		repo.host = "github.com"
	}
	return repo, nil
}

var ghRepoName = text.LazyRegexp(`^(\w[\w.-]*)/(\w[\w.-]*)/([\w.-]*[\w-])$`)

func parseGHRepo(address string) (repo ghRepo, overSSH, ok bool) {
	if git.IsPath(address) {
		return repo, false, false
	} else if !strings.Contains(address, "://") {
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	u, err := url.Parse(address)
	if err != nil {
		return repo, false, false
	}
	parts := ghRepoName().FindStringSubmatch(strings.ToLower(u.Hostname()) + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"))
	if parts == nil {
		return repo, false, false
	}
	return ghRepo{host: parts[1], owner: parts[2], name: parts[3]}, strings.Contains(u.Scheme, "ssh"), true
}
