package relay

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// remote is one of a project's remotes, as the host's git reaches it.
type remote struct {
	box    store.Box
	repo   store.Repo
	name   string
	git    git.Repo
	config git.Config
	// url may hold a credential.
	url string
}

// git serves the remote helper in the box.
func (c *connection) git(w http.ResponseWriter, r *http.Request) {
	var request guestapi.GitRequest
	if !readJSON(w, r, &request) {
		return
	}
	ctx := r.Context()
	select {
	case c.gitRuns <- struct{}{}:
		defer func() { <-c.gitRuns }()
	case <-ctx.Done():
		return
	}
	remote, err := c.findRemote(ctx, request)
	if err != nil {
		c.record(store.Actions, "git", "reach "+request.URL, "refused", err.Error())
		http.Error(w, git.StripCredentials(err.Error()), http.StatusForbidden)
		return
	}
	conn, err := link.Hijack(w, http.StatusSwitchingProtocols)
	if err != nil {
		return
	}
	defer conn.Close()

	reply := guestapi.NewGitReply(conn)
	messages := &redactor{w: reply.Messages()}
	var result guestapi.GitResult
	switch request.Action {
	case guestapi.GitFetch:
		err = remote.uploadPack(ctx, request.Protocol, conn, reply.Output(), messages)
		c.recordResult("fetch", "read "+remote.name, err)
	case guestapi.GitList:
		err = remote.list(ctx, reply.Output(), messages)
	case guestapi.GitPush:
		result, err = c.push(ctx, untilClosed(ctx, conn), remote, request, messages)
	default:
		err = fmt.Errorf("the relay has no git action %q", request.Action)
	}
	if git.ExitCode(err) != 0 {
		// Git has said why already.
		err = fmt.Errorf("the host's git could not %s %s", map[bool]string{true: "fetch from", false: "push to"}[request.Action == guestapi.GitFetch], remote.name)
	}
	if err != nil {
		result.Error = git.StripCredentials(err.Error())
	}
	// If these fail, git in the box has gone.
	_ = messages.flush()
	_ = reply.Finish(result)
}

// untilClosed ends when the box closes a connection on which it has nothing more to say.
func untilClosed(ctx context.Context, conn io.Reader) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx
}

// findRemote looks the box's URL up in the host's record, and then asks the host's configuration
// where that remote really is. Nothing that the box says becomes an address.
func (c *connection) findRemote(ctx context.Context, request guestapi.GitRequest) (remote, error) {
	box, err := c.Store.Get(c.id)
	if err != nil {
		return remote{}, err
	}
	// Two repositories may share a remote. The one that is asking goes first.
	repos := slices.Clone(box.Repos)
	if i := slices.IndexFunc(repos, func(r store.Repo) bool { return within(path.Join(r.BoxDir(), ".git"), request.GitDir) }); i > 0 {
		repos[0], repos[i] = repos[i], repos[0]
	}
	for _, repo := range repos {
		for _, recorded := range repo.Remotes {
			urls := recorded.PushURLs
			if request.Action == guestapi.GitFetch {
				urls = []string{recorded.URL}
			}
			if i := slices.Index(urls, request.URL); i >= 0 {
				return c.openRemote(ctx, remote{box: box, repo: repo, name: recorded.Name}, request.Action, i)
			}
		}
	}
	return remote{}, fmt.Errorf("%s was not a remote of this project when the box was made, so the host does not serve it", request.URL)
}

func within(dir, name string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (c *connection) openRemote(ctx context.Context, r remote, action string, index int) (remote, error) {
	r.git = r.repo.Git()
	r.git.Environ = c.callers.env(c.id)
	// No one is there to answer a prompt, so one must fail at once.
	r.git = r.git.WithEnv("SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	var err error
	if r.config, err = r.git.Config(ctx); err != nil {
		return r, err
	}
	fetch, urls := r.config.RemoteURLs(r.name)
	if action == guestapi.GitFetch && fetch != "" {
		urls = []string{fetch}
	}
	if index >= len(urls) {
		return r, fmt.Errorf("the remote %s has been removed on the host", r.name)
	}
	// The URL has been rewritten already. The longest rule wins, so these keep it from happening twice.
	r.url = urls[index]
	r.git = r.git.WithConfig("url."+r.url+".insteadOf", r.url).WithConfig("url."+r.url+".pushInsteadOf", r.url)
	if proxy := r.config.All("remote." + r.name + ".proxy"); proxy != nil {
		r.git = r.git.WithConfig("http.proxy", proxy[len(proxy)-1])
	}
	return r, nil
}

// option passes the remote's setting on as a flag, since git is given its URL and not its name.
func (r remote) option(flag, setting string) []string {
	if value := r.config.Get("remote." + r.name + "." + setting); value != "" {
		return []string{flag + "=" + value}
	}
	return nil
}

func (r remote) list(ctx context.Context, output, messages io.Writer) error {
	cmd := r.git.Command(ctx, slices.Concat([]string{"ls-remote", "--refs"}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url})...)
	cmd.Stdout, cmd.Stderr = output, messages
	return cmd.Lingering().Run()
}

// redactor passes git's messages on line by line, without the credentials of any URL in them.
type redactor struct {
	w       io.Writer
	pending []byte
}

const maxMessageLine = 64 << 10

func (r *redactor) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	end := bytes.LastIndexAny(r.pending, "\r\n") + 1
	if len(r.pending) > maxMessageLine {
		end = len(r.pending)
	}
	return len(p), r.emit(end)
}

func (r *redactor) flush() error { return r.emit(len(r.pending)) }

func (r *redactor) emit(end int) error {
	if end == 0 {
		return nil
	}
	_, err := io.WriteString(r.w, git.StripCredentials(string(r.pending[:end])))
	r.pending = slices.Delete(r.pending, 0, end)
	return err
}
