package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// PullRequest is one that the user has asked for on the host, of a branch that has been pushed.
type PullRequest struct {
	// Repo is the path of one of the box's repositories.
	Repo string `json:"repo"`
	Head string `json:"head"`
	// Base may be empty, for the default branch.
	Base  string `json:"base,omitempty"`
	Title string `json:"title"`
	Body  string `json:"body"`
	Draft bool   `json:"draft,omitempty"`
}

// OpenPullRequest has the relay open a pull request for the user, and returns its URL. The box must be linked.
func (c Client) OpenPullRequest(ctx context.Context, id string, pull PullRequest) (url string, err error) {
	err = c.ask(ctx, false, "/v1/boxes/"+id+"/user-pr", pull, &url)
	return url, err
}

func (r *relay) userPullRequest(w http.ResponseWriter, request *http.Request) {
	var pull PullRequest
	if !readJSON(w, request, &pull) {
		return
	}
	c := r.connectionFor(w, request)
	if c == nil {
		return
	}
	url, err := c.openForUser(request.Context(), pull)
	c.recordResult("gh", "the user opens a pull request from "+pull.Head, err)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	_ = json.NewEncoder(w).Encode(url)
}

func (c *connection) openForUser(ctx context.Context, pull PullRequest) (string, error) {
	args := []string{"pr", "create", "--head", pull.Head, "--title", pull.Title, "--body", pull.Body, "--draft=" + strconv.FormatBool(pull.Draft)}
	if pull.Base != "" {
		args = append(args, "--base", pull.Base)
	}
	h, call, err := c.admitGH(ctx, guestapi.GHRequest{Args: args, Dir: path.Join(link.Workspace, pull.Repo)})
	if err != nil {
		return "", err
	}
	var url, messages strings.Builder
	if err = h.run(ctx, call, &url, &messages); err != nil && messages.Len() > 0 {
		err = fmt.Errorf("%w\n%s", err, strings.TrimSpace(messages.String()))
	}
	return strings.TrimSpace(url.String()), err
}
