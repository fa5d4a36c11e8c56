package relay

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// standing says on what grounds a box reaches a repository. Only a remote can be pushed to.
type standing int

const (
	asRemote standing = iota
	asSubmodule
	// asApproved is a repository that the user has let the box read, and asUnapproved one that they could.
	asApproved
	asUnapproved
)

// remote is a repository elsewhere, as the host's git reaches it.
type remote struct {
	box      store.Box
	repo     store.Repo
	standing standing
	// name is that of the remote or the submodule, or else the URL as the box gave it.
	name   string
	git    git.Repo
	config git.Config
	// url may hold a credential.
	url string
}

// findRemote looks the box's URL up in the host's record, and then asks the host's configuration
// where that really is. Nothing that the box says is contacted without the user's approval.
func (c *connection) findRemote(ctx context.Context, request guestapi.GitRequest) (remote, error) {
	box, err := c.Boxes.Located(ctx, c.id)
	if err != nil {
		return remote{}, err
	}
	r, index, err := lookUpRemote(box, request)
	if err != nil {
		return r, err
	}
	r, err = c.openRemote(ctx, r, request.Action, index)
	if err == nil && differsByQuery(r.url, r.urls(request.Action)) {
		err = fmt.Errorf("%s has push URLs that differ only in their query, which a box cannot tell apart. Run `agentbox git push` on the host", r.name)
	}
	return r, err
}

// differsByQuery reports whether one of others has another query than url, and looks the same to a box.
func differsByQuery(url string, others []string) bool {
	_, query, _ := strings.Cut(url, "?")
	return slices.ContainsFunc(others, func(other string) bool {
		_, otherQuery, _ := strings.Cut(other, "?")
		return otherQuery != query && git.StripCredentials(other) == git.StripCredentials(url)
	})
}

func isWrite(action string) bool { return action == guestapi.GitList || action == guestapi.GitPush }

// lookUpRemote also returns which of a remote's push URLs is meant.
func lookUpRemote(box store.Box, request guestapi.GitRequest) (r remote, index int, err error) {
	// Two repositories may share a remote. The one that is asking goes first.
	repos := slices.Clone(box.Repos)
	if i := slices.IndexFunc(repos, func(r store.Repo) bool { return within(path.Join(r.BoxDir(), ".git"), request.GitDir) }); i > 0 {
		repos[0], repos[i] = repos[i], repos[0]
	}
	// A box of an earlier release, or a .gitmodules file, may have the URL with its query.
	wanted := git.StripCredentials(request.URL)
	exact := func(url string) bool { return url == wanted || "file://"+url == wanted }
	// A forge takes a repository's name with or without its suffix.
	alike := func(url string) bool { return !git.IsPath(url) && withoutSuffix(url) == withoutSuffix(wanted) }
	for _, matches := range []func(string) bool{exact, alike} {
		for _, repo := range repos {
			for _, recorded := range namedFirst(repo.Remotes, request.Remote) {
				urls := []string{recorded.URL}
				if isWrite(request.Action) {
					urls = recorded.PushURLs
				}
				if i := slices.IndexFunc(urls, matches); i >= 0 {
					return remote{box: box, repo: repo, name: recorded.Name}, i, nil
				}
			}
		}
		for _, repo := range repos {
			for _, recorded := range repo.Submodules {
				if matches(recorded.URL) && !isWrite(request.Action) {
					return remote{box: box, repo: repo, standing: asSubmodule, name: recorded.Name}, 0, nil
				}
			}
		}
	}
	if isWrite(request.Action) || request.Action == guestapi.GitLFS || len(repos) == 0 {
		return r, 0, fmt.Errorf("%.*s was not a remote of this project when the box was made, so the host does not serve it", maxReadURL, wanted)
	}
	if err := checkReadable(box, request.URL); err != nil {
		return r, 0, err
	}
	r = remote{box: box, repo: box.Repos[0], standing: asUnapproved, name: request.URL}
	if slices.ContainsFunc(box.Readable, alike) {
		r.standing = asApproved
	}
	return r, 0, nil
}

// namedFirst tells apart remotes whose URLs differ only in what the box does not see.
func namedFirst(remotes []store.Remote, name string) []store.Remote {
	remotes = slices.Clone(remotes)
	if i := slices.IndexFunc(remotes, func(r store.Remote) bool { return r.Name == name }); i > 0 {
		remotes[0], remotes[i] = remotes[i], remotes[0]
	}
	return remotes
}

func withoutSuffix(url string) string {
	return strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git")
}

func within(dir, name string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (c *connection) openRemote(ctx context.Context, r remote, action string, index int) (remote, error) {
	if err := r.repo.CheckPresent(); err != nil {
		return r, err
	}
	r.git = r.repo.Git()
	r.git.Environ = c.callers.env(c.id)
	// No one is there to answer a prompt, so one must fail at once.
	r.git = r.git.WithEnv("SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	var err error
	if r.config, err = git.ReadConfig(ctx, r.git); err != nil {
		return r, err
	}
	urls := r.urls(action)
	if index >= len(urls) || urls[index] == "" {
		return r, fmt.Errorf("%s has been removed from the host's git configuration", r.name)
	}
	// The URL has been rewritten already. The longest rule wins, so these keep it from happening twice.
	r.url = urls[index]
	r.git = r.git.WithConfig("url."+r.url+".insteadOf", r.url).WithConfig("url."+r.url+".pushInsteadOf", r.url)
	if proxy := r.config.All("remote." + r.name + ".proxy"); proxy != nil && r.standing == asRemote {
		r.git = r.git.WithConfig("http.proxy", proxy[len(proxy)-1])
	}
	return r, nil
}

// urls are where the host's git would go for an action.
func (r remote) urls(action string) []string {
	switch r.standing {
	case asRemote:
		fetch, push := r.config.RemoteURLs(r.name)
		if isWrite(action) {
			return push
		}
		return []string{fetch}
	case asSubmodule:
		return []string{r.config.Rewrite(r.config.Get("submodule." + r.name + ".url"))}
	default:
		return []string{r.config.Rewrite(r.name)}
	}
}

// setting reads one of remote.NAME.*, which only a remote has.
func (r remote) setting(name string) string {
	if r.standing != asRemote {
		return ""
	}
	return r.config.Get("remote." + r.name + "." + name)
}

// option passes the remote's setting on as a flag, since git is given its URL and not its name.
func (r remote) option(flag, setting string) []string {
	if value := r.setting(setting); value != "" {
		return []string{flag + "=" + value}
	}
	return nil
}

func (r remote) uploadPackProgram() string { return cmp.Or(r.setting("uploadpack"), "git-upload-pack") }
