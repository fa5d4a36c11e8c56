package git

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// access says why a box may reach a repository. It can push only to a projectRemote.
type access int

const (
	projectRemote access = iota
	projectSubmodule
	// approvedRead is another repository that the user has allowed the box to read. unapprovedRead is one that it may ask for.
	approvedRead
	unapprovedRead
)

// remote is a remote repository, with what the host's git needs to reach it.
type remote struct {
	box    store.Box
	repo   store.Repo
	access access
	// name is the name of the remote or the submodule, or else the URL that the box sent.
	name   string
	git    git.Repo
	config git.Config
	// url may hold a credential.
	url string
}

// findRemote finds the box's URL in the box's record, and then reads the real URL from the host's git configuration.
// The host never contacts a URL that only the box supplied, unless the user has approved it.
func (h *Handler) findRemote(ctx context.Context, request guestapi.GitRequest) (remote, error) {
	box, err := h.box.Record(ctx)
	if err != nil {
		return remote{}, err
	}
	r, index, err := lookUpRemote(box, request)
	if err != nil {
		return r, err
	}
	r, err = openRemote(ctx, h.box.Env(), r, request.Action, index)
	if err == nil && differsByQuery(r.url, r.urls(request.Action)) {
		err = fmt.Errorf("%s has push URLs that differ only in their query, which a box cannot tell apart. Run `agentbox git push` on the host", r.name)
	}
	return r, err
}

// differsByQuery reports whether one of others differs from url only in its query, which a box does not see.
func differsByQuery(url string, others []string) bool {
	_, query, _ := strings.Cut(url, "?")
	return slices.ContainsFunc(others, func(other string) bool {
		_, otherQuery, _ := strings.Cut(other, "?")
		return otherQuery != query && git.StripCredentials(other) == git.StripCredentials(url)
	})
}

func isWrite(action string) bool { return action == guestapi.GitList || action == guestapi.GitPush }

// lookUpRemote finds the requested URL in the box's record. For a push, index says which of the remote's push URLs matched.
func lookUpRemote(box store.Box, request guestapi.GitRequest) (r remote, index int, err error) {
	// Two repositories may share a remote, so search the one that sent the request first.
	repos := swapToFront(box.Repos, func(r store.Repo) bool { return within(path.Join(r.BoxDir(), ".git"), request.GitDir) })
	// The URLs of two remotes may differ only in parts that the box does not see, so search the named remote first.
	isNamed := func(r store.Remote) bool { return r.Name == request.Remote }
	// A box of an earlier release, or a .gitmodules file, may have the URL with its query.
	wanted := git.StripCredentials(request.URL)
	exact := func(url string) bool { return url == wanted || "file://"+url == wanted }
	// Forges accept a repository's URL with or without .git.
	equivalent := func(url string) bool { return !git.IsPath(url) && withoutSuffix(url) == withoutSuffix(wanted) }
	for _, matches := range []func(string) bool{exact, equivalent} {
		for _, repo := range repos {
			for _, recorded := range swapToFront(repo.Remotes, isNamed) {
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
					return remote{box: box, repo: repo, access: projectSubmodule, name: recorded.Name}, 0, nil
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
	r = remote{box: box, repo: box.Repos[0], access: unapprovedRead, name: request.URL}
	if slices.ContainsFunc(box.Readable, equivalent) {
		r.access = approvedRead
	}
	return r, 0, nil
}

// swapToFront returns a copy of items in which the first item that matches has swapped places with the first item.
func swapToFront[T any](items []T, matches func(T) bool) []T {
	items = slices.Clone(items)
	if i := slices.IndexFunc(items, matches); i > 0 {
		items[0], items[i] = items[i], items[0]
	}
	return items
}

func withoutSuffix(url string) string {
	return strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git")
}

func within(dir, name string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// openRemote fills in r's URL and git settings from the host's configuration. Git will run with env.
func openRemote(ctx context.Context, env []string, r remote, action string, index int) (remote, error) {
	if err := r.repo.CheckPresent(); err != nil {
		return r, err
	}
	r.git = r.repo.Git()
	r.git.Environ = env
	// Nobody can answer a prompt, so make it fail at once.
	r.git = r.git.WithEnv("SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	var err error
	if r.config, err = git.ReadConfig(ctx, r.git); err != nil {
		return r, err
	}
	urls := r.urls(action)
	if index >= len(urls) || urls[index] == "" {
		return r, fmt.Errorf("%s has been removed from the host's git configuration", r.name)
	}
	// The insteadOf rules have already been applied to the URL. Git uses the longest matching rule, so these two
	// rules, which map the URL to itself, keep git from applying them again.
	r.url = urls[index]
	r.git = r.git.WithConfig("url."+r.url+".insteadOf", r.url).WithConfig("url."+r.url+".pushInsteadOf", r.url)
	if proxy := r.config.All("remote." + r.name + ".proxy"); proxy != nil && r.access == projectRemote {
		r.git = r.git.WithConfig("http.proxy", proxy[len(proxy)-1])
	}
	return r, nil
}

// urls returns the URLs that the host's git would use for an action.
func (r remote) urls(action string) []string {
	switch r.access {
	case projectRemote:
		fetch, push := r.config.RemoteURLs(r.name)
		if isWrite(action) {
			return push
		}
		return []string{fetch}
	case projectSubmodule:
		return []string{r.config.Rewrite(r.config.Get("submodule." + r.name + ".url"))}
	default:
		return []string{r.config.Rewrite(r.name)}
	}
}

// setting returns the value of remote.NAME.<name>. Only a projectRemote has such settings.
func (r remote) setting(name string) string {
	if r.access != projectRemote {
		return ""
	}
	return r.config.Get("remote." + r.name + "." + name)
}

// option turns a setting of the remote into a flag. Git gets the remote's URL, not its name, so it would not read the setting.
func (r remote) option(flag, setting string) []string {
	if value := r.setting(setting); value != "" {
		return []string{flag + "=" + value}
	}
	return nil
}

// runRemote runs a git command that connects to a remote. An ssh process that the command starts may outlive it.
func runRemote(cmd *git.Cmd, output, messages io.Writer) error {
	cmd.Stdout = output
	cmd.Stderr = messages
	return cmd.Lingering().Run()
}
