package relay

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// maxGHRuns bounds the gh commands that one box has running, or waiting for the user.
const maxGHRuns = 4

// gh serves the box's gh. Its runs are counted apart from git's, so that watching checks never holds up a push.
func (c *connection) gh() http.HandlerFunc {
	runs := make(chan struct{}, maxGHRuns)
	return func(w http.ResponseWriter, r *http.Request) {
		var request guestapi.GHRequest
		select {
		case runs <- struct{}{}:
			defer func() { <-runs }()
		case <-r.Context().Done():
			return
		}
		if !readJSON(w, r, &request) {
			return
		}
		conn, err := link.Hijack(w, http.StatusSwitchingProtocols)
		if err != nil {
			return
		}
		defer conn.Close()

		reply := guestapi.NewGitReply(conn)
		err = c.serveGH(r.Context(), untilClosed(r.Context(), conn), request, reply)
		result := guestapi.GitResult{ExitCode: ghExitCode(err)}
		if err != nil && (result.ExitCode == 0 || result.ExitCode == ghNeedsLogin) {
			// For any other exit code, gh has said why already.
			result.Error = git.StripCredentials(err.Error())
		}
		_ = reply.Finish(result) // If this fails, gh in the box has gone.
	}
}

// serveGH ends a read or a question when waiting ends. A write that has begun is finished regardless.
func (c *connection) serveGH(ctx, waiting context.Context, request guestapi.GHRequest, reply *guestapi.GitReply) error {
	h, call, err := c.admitGH(waiting, request)
	if err != nil {
		c.record(store.Actions, "gh", "run a gh command", "refused", err.Error())
		return err
	}
	title := strings.TrimSpace("gh "+call.Command+" "+call.Selector) + " in " + h.target.String()
	if plan := ghWrites[call.Command]; plan == nil {
		ctx = waiting
	} else {
		write, err := plan(h, waiting, &call)
		if err != nil {
			c.recordResult("gh", title, err)
			return err
		}
		if err := c.authorize(waiting, write, reply.Messages()); err != nil {
			return fmt.Errorf("the box may not %s: %w", write.title, err)
		}
		title = write.title
	}
	messages := &redactor{w: reply.Messages()}
	err = h.run(ctx, call, reply.Output(), messages)
	_ = messages.flush() // If this fails, gh in the box has gone.
	c.recordResult("gh", title, err)
	return err
}

func (c *connection) admitGH(ctx context.Context, request guestapi.GHRequest) (*hub, guestapi.GHCall, error) {
	call, err := guestapi.ParseGH(request.Args)
	if err != nil {
		return nil, call, err
	}
	h, err := c.openHub(ctx, request.Dir, call.Get("repo"))
	if err != nil {
		return nil, call, err
	}
	return h, call, h.confine(&call, request.Branch)
}

var (
	ghNumber = regexp.MustCompile(`^#?([0-9]{1,18})$`)
	ghURL    = regexp.MustCompile(`^https?://([^/]+/[^/]+/[^/]+)/(?:pull|issues|actions/runs)/([0-9]{1,18})(?:[/?#].*)?$`)
)

// confine leaves the call nothing that reaches past the repository, and says outright what gh would
// otherwise work out from a checkout.
func (h *hub) confine(call *guestapi.GHCall, branch string) error {
	if err := call.CheckForHost(); err != nil {
		return err
	}
	call.Set("repo", h.target.String())
	aboutPull := strings.HasPrefix(call.Command, "pr ")
	number := ghNumber.FindStringSubmatch(call.Selector)
	url := ghURL.FindStringSubmatch(call.Selector)
	switch {
	case number != nil:
		call.Selector = number[1]
	case url != nil && strings.EqualFold(url[1], h.target.String()):
		call.Selector = url[2]
	case aboutPull && guestapi.IsGHBranch(call.Selector):
	case call.Selector != "":
		return fmt.Errorf("%.200q is not in %s: give a number, a URL there, or a pull request's branch", call.Selector, h.target)
	case !aboutPull || call.Command == "pr list" || call.Has("head"):
	case !guestapi.IsGHBranch(branch):
		return fmt.Errorf("no branch is checked out here: check one out, or name one to `gh %s`", call.Command)
	case call.Command == "pr create":
		call.Set("head", branch)
	case ghNumber.MatchString(branch):
		return fmt.Errorf("gh would take the branch %s for a number: give the pull request's own", branch)
	default:
		call.Selector = h.label(branch)
	}
	return nil
}
