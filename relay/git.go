package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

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
	messages := &redactor{w: reply.Messages(), url: remote.url}
	result, err := c.performGit(ctx, remote, request, conn, reply.Output(), messages)
	if git.ExitCode(err) != 0 {
		// Git has said why already.
		err = fmt.Errorf("the host's git could not %s %s", map[bool]string{false: "fetch from", true: "push to"}[isWrite(request.Action)], remote.name)
		if messages.sawPrompt {
			err = fmt.Errorf("%w. %s", err, promptAdvice)
		}
	}
	if err != nil {
		result.Error = git.StripCredentials(err.Error())
	}
	// If these fail, git in the box has gone.
	_ = messages.flush()
	_ = reply.Finish(result)
}

const promptAdvice = "If it needs a passphrase, a login or a new host key, the relay cannot answer that prompt. " +
	"On the host, add the key to ssh-agent or set up a credential helper, check with `git fetch`, and run `agentbox status`"

// promptFailure matches what git and ssh say when they had no one to ask.
var promptFailure = regexp.MustCompile(`terminal prompts disabled|Permission denied \(|Host key verification failed|Git credentials for .* not found`)

func (c *connection) performGit(ctx context.Context, r remote, request guestapi.GitRequest, input io.Reader, output, messages io.Writer) (result guestapi.GitResult, err error) {
	switch {
	case request.Action == guestapi.GitLocate:
		result.Stateless = guestapi.IsHTTP(r.url)
		result.NeedsApproval = r.standing == asUnapproved
	case request.Action == guestapi.GitPermit:
		err = c.permitRead(untilClosed(ctx, input), r, messages)
	case r.standing == asUnapproved:
		err = errNotApproved
		c.record(store.Actions, "read", "read "+r.name, "refused", err.Error())
	case request.Action == guestapi.GitFetch:
		if err = r.uploadPack(ctx, request.Protocol, input, output, messages); errors.Is(err, errOldServer) {
			err = c.serveMirror(ctx, r, input, output, messages)
		}
		c.recordResult("fetch", "read "+r.name, err)
	case request.Action == guestapi.GitLFS:
		err = r.downloadLFS(untilClosed(ctx, input), request.File, output, messages)
		c.recordResult("fetch", fmt.Sprintf("read the large file %.10s of %s", request.File.ID, r.name), err)
	case request.Action == guestapi.GitList:
		err = c.listForPush(ctx, r, output, messages)
	case request.Action == guestapi.GitPush:
		result, err = c.push(ctx, untilClosed(ctx, input), r, request, messages)
	default:
		err = fmt.Errorf("the relay has no git action %.40q", request.Action)
	}
	return result, err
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

// listForPush gives git in the box the remote's refs, and keeps them for the check of its push.
func (c *connection) listForPush(ctx context.Context, r remote, output, messages io.Writer) error {
	var listing strings.Builder
	if err := r.list(ctx, io.MultiWriter(output, &listing), messages); err != nil {
		return err
	}
	c.listing.keep(r.url, parseListing(listing.String()))
	return nil
}

func (r remote) list(ctx context.Context, output, messages io.Writer) error {
	cmd := r.git.Command(ctx, slices.Concat([]string{"ls-remote", "--refs"}, r.option("--upload-pack", "uploadpack"), []string{"--", r.url})...)
	cmd.Stdout = output
	cmd.Stderr = messages
	return cmd.Lingering().Run()
}

// redactor passes git's messages on line by line, without the credentials of any URL in them.
type redactor struct {
	w io.Writer
	// url is the one that git is talking to.
	url     string
	pending []byte
	// sawPrompt is set once a message has told of a prompt that went unanswered.
	sawPrompt bool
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
	r.sawPrompt = r.sawPrompt || promptFailure.Match(r.pending[:end])
	_, err := io.WriteString(r.w, git.StripMessages(string(r.pending[:end]), r.url))
	r.pending = slices.Delete(r.pending, 0, end)
	return err
}
