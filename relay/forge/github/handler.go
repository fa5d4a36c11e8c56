// Package github serves the `gh` command in a box. It validates the arguments, confines them to the project's
// repository, and runs the host's own gh with the user's login.
package github

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
	"agentbox/relay/forge"
)

// auditKind is the kind of this forge's questions and entries in the audit log.
const auditKind = "gh"

// Forge is GitHub, including GitHub Enterprise.
var Forge = forge.Forge{Kind: auditKind, Route: guestapi.GHRoute, NewHandler: newHandler, OpenPullRequest: openPullRequest}

// maxRuns limits the gh commands of one box that run or wait for the user. It is separate from the limit for git,
// so that watching checks never delays a push.
const maxRuns = 4

func newHandler(box *relay.Box) http.Handler {
	serveJSON := relay.WithJSON(func(w http.ResponseWriter, r *http.Request, request guestapi.GHRequest) {
		conn, err := link.Hijack(w, http.StatusSwitchingProtocols)
		if err != nil {
			return
		}
		defer conn.Close()

		reply := guestapi.NewGitReply(conn)
		err = serve(r.Context(), relay.UntilClosed(r.Context(), conn), box, request, reply)
		result := guestapi.GitResult{ExitCode: ghExitCode(err)}
		if err != nil && (result.ExitCode == 0 || result.ExitCode == ghNeedsLogin) {
			// With any other exit code, gh's own messages have given the reason.
			result.Error = git.StripCredentials(err.Error())
		}
		_ = reply.Finish(result) // This fails only if gh in the box has exited.
	})
	runs := semaphore.NewWeighted(maxRuns)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := runs.Acquire(r.Context(), 1); err == nil {
			defer runs.Release(1)
			serveJSON(w, r)
		}
	})
}

// serve runs one gh command. The end of waiting cancels a read or a question. It does not interrupt a write that has started.
func serve(ctx, waiting context.Context, box *relay.Box, request guestapi.GHRequest, reply *guestapi.GitReply) error {
	c, call, err := prepareCall(waiting, box, request)
	if err != nil {
		box.Audit(store.Actions, auditKind, "run a gh command", "refused", err.Error())
		return err
	}
	title := strings.TrimSpace("gh "+call.Command+" "+call.Selector) + " in " + c.target.String()
	messages := &relay.Redactor{W: reply.Messages()}
	defer func() { _ = messages.Flush() }() // This fails only if gh in the box has exited.
	plan := ghWrites[call.Command]
	if plan == nil {
		err = c.run(waiting, call, reply.Output(), messages)
		box.AuditResult(auditKind, title, err)
		return err
	}
	action, err := plan(c, waiting, &call)
	if err != nil {
		box.AuditResult(auditKind, title, err)
		return err
	}
	if err := box.Authorize(waiting, action, reply.Messages()); err != nil {
		return fmt.Errorf("the box may not %s: %w", action.Title, err)
	}
	box.Write(ctx, relay.LinkGrace, func(ctx context.Context) {
		err = c.write(ctx, call, reply.Output(), messages)
		box.AuditResult(auditKind, action.Title, err)
	})
	return err
}

func openPullRequest(ctx context.Context, box *relay.Box, pull relay.PullRequest) (string, error) {
	args := []string{"pr", "create", "--head", pull.Head, "--title", pull.Title, "--body", pull.Body, "--draft=" + strconv.FormatBool(pull.Draft)}
	if pull.Base != "" {
		args = append(args, "--base", pull.Base)
	}
	c, call, err := prepareCall(ctx, box, guestapi.GHRequest{Args: args, Dir: path.Join(link.Workspace, pull.Repo)})
	if err != nil {
		return "", err
	}
	var url, messages strings.Builder
	err = c.write(ctx, call, &url, &messages)
	if err != nil && messages.Len() > 0 {
		err = fmt.Errorf("%w\n%s", err, strings.TrimSpace(messages.String()))
	}
	return strings.TrimSpace(url.String()), err
}

// prepareCall parses a request, finds its repository, and confines the call to that.
func prepareCall(ctx context.Context, box *relay.Box, request guestapi.GHRequest) (*ghClient, guestapi.GHCall, error) {
	call, err := guestapi.ParseGH(request.Args)
	if err != nil {
		return nil, call, err
	}
	c, err := newGHClient(ctx, box, request.Dir, call.Get("repo"))
	if err != nil {
		return nil, call, err
	}
	err = c.confine(&call, request.Branch)
	return c, call, err
}

var (
	ghNumber = text.LazyRegexp(`^#?([0-9]{1,18})$`)
	ghURL    = text.LazyRegexp(`^https?://([^/]+/[^/]+/[^/]+)/(?:pull|issues|actions/runs)/([0-9]{1,18})(?:[/?#].*)?$`)
)

// confine rejects a call that could reach beyond the target repository. It also fills in the repository and the branch,
// which gh would otherwise read from a checkout.
func (c *ghClient) confine(call *guestapi.GHCall, branch string) error {
	if err := call.CheckForHost(); err != nil {
		return err
	}
	call.Set("repo", c.target.String())
	aboutPull := strings.HasPrefix(call.Command, "pr ")
	number := ghNumber().FindStringSubmatch(call.Selector)
	url := ghURL().FindStringSubmatch(call.Selector)
	switch {
	case number != nil:
		call.Selector = number[1]
	case url != nil && strings.EqualFold(url[1], c.target.String()):
		call.Selector = url[2]
	case aboutPull && guestapi.IsGHBranch(call.Selector):
	case call.Selector != "":
		return fmt.Errorf("%.200q is not in %s: give a number, a URL there, or a pull request's branch", call.Selector, c.target)
	case !aboutPull || call.Command == "pr list" || call.Has("head"):
	case !guestapi.IsGHBranch(branch):
		return fmt.Errorf("no branch is checked out here: check one out, or name one to `gh %s`", call.Command)
	case call.Command == "pr create":
		call.Set("head", branch)
	case ghNumber().MatchString(branch):
		return fmt.Errorf("gh would read the branch name %s as a number: give the pull request's number", branch)
	default:
		call.Selector = c.headName(branch)
	}
	return nil
}
