package relay

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// ghRepo is a repository as gh names it.
type ghRepo struct{ host, owner, name string }

func (r ghRepo) String() string { return r.host + "/" + r.owner + "/" + r.name }

// hub is the host's gh, set on one of the project's repositories.
type hub struct {
	c   *connection
	env []string
	// origin is the remote that the box's branch goes to, and home its repository.
	origin remote
	home   ghRepo
	// target is home, unless --repo has picked another remote, such as the upstream of a fork.
	target ghRepo
}

// openHub finds the repository for a folder of the box. Both dir and wanted only select from the host's record.
func (c *connection) openHub(ctx context.Context, dir, wanted string) (*hub, error) {
	box, err := c.Boxes.Located(ctx, c.id)
	if err != nil {
		return nil, err
	}
	h := &hub{c: c, env: c.callers.env(c.id), origin: remote{box: box}}
	for i, repo := range box.Repos {
		if i == 0 || within(repo.BoxDir(), dir) {
			h.origin.repo = repo
		}
	}
	remotes := h.origin.repo.Remotes
	if len(remotes) == 0 {
		return nil, fmt.Errorf("%s had no remote when the box was made, so gh has no repository to work on", h.origin.repo.BoxDir())
	}
	origin := remotes[max(0, slices.IndexFunc(remotes, func(r store.Remote) bool { return r.Name == "origin" }))]
	h.origin.name = origin.Name
	if h.home, err = h.locate(ctx, origin); err != nil || wanted == "" {
		h.target = h.home
		return h, err
	}
	for _, recorded := range slices.Concat([]store.Remote{origin}, remotes) {
		// A remote that is on no forge is not the one that is wanted.
		if h.target, err = h.locate(ctx, recorded); err == nil && h.target.answersTo(wanted) {
			return h, nil
		}
	}
	return nil, fmt.Errorf("%.200q is not a remote of this project: leave --repo out to work on %s", wanted, h.home)
}

func (r ghRepo) answersTo(name string) bool {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "https://"), ".git")
	return strings.EqualFold(name, r.String()) || strings.EqualFold(name, r.owner+"/"+r.name)
}

// label is how the target knows a branch of home.
func (h *hub) label(branch string) string {
	if h.target == h.home {
		return branch
	}
	return h.home.owner + ":" + branch
}

// owns reports whether a branch of the target is the one that agentbox made for the box.
func (h *hub) owns(branch string) bool {
	return h.target == h.home && h.origin.repo.Owned && branch == h.origin.repo.Branch
}

func (h *hub) locate(ctx context.Context, recorded store.Remote) (ghRepo, error) {
	repo, overSSH, ok := parseGHRepo(recorded.URL)
	if !ok {
		return repo, fmt.Errorf("the remote %s (%s) is not a GitHub repository, so gh cannot work on it", recorded.Name, recorded.URL)
	}
	if overSSH && repo.host != "github.com" {
		// The host may be an alias. With -G, ssh prints its settings and connects to nothing.
		settings, err := h.output(ctx, "ssh", "-G", "--", repo.host)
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

var ghRepoName = regexp.MustCompile(`^(\w[\w.-]*)/(\w[\w.-]*)/([\w.-]*[\w-])$`)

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
	parts := ghRepoName.FindStringSubmatch(strings.ToLower(u.Hostname()) + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"))
	if parts == nil {
		return repo, false, false
	}
	return ghRepo{host: parts[1], owner: parts[2], name: parts[3]}, strings.Contains(u.Scheme, "ssh"), true
}
