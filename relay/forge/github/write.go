package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/relay"
	"agentbox/relay/forge"
	relaygit "agentbox/relay/git"
)

// ghWrites has a planning function for each command that changes something. The function fixes the call's target, so that
// it cannot change after the approval, and returns the action to authorize.
var ghWrites = map[string]func(*ghClient, context.Context, *guestapi.GHCall) (relay.Action, error){
	"pr create":  (*ghClient).planCreate,
	"pr comment": (*ghClient).planComment,
	"pr merge":   (*ghClient).planMerge,
}

func (c *ghClient) planCreate(ctx context.Context, call *guestapi.GHCall) (relay.Action, error) {
	if call.Get("title") == "" {
		return relay.Action{}, errors.New("a pull request needs --title and --body, or --fill")
	}
	head := call.Get("head")
	if err := relaygit.CheckPushed(ctx, c.env, c.repo, c.origin, head); err != nil {
		return relay.Action{}, err
	}
	call.Set("head", c.headName(head))
	call.Set("body", call.Get("body"))
	lines := []string{"Title: " + call.Get("title"), "Into: " + cmp.Or(call.Get("base"), "the default branch")}
	for _, flag := range []string{"reviewer", "assignee", "label", "milestone"} {
		if call.Has(flag) {
			lines = append(lines, fmt.Sprintf("With %s: %.200s", flag, strings.Join(call.Flags[flag], ", ")))
		}
	}
	return writeAction(fmt.Sprintf("open a pull request from %s in %s", head, c.target), c.isBoxBranch(head), lines, call), nil
}

func (c *ghClient) planComment(ctx context.Context, call *guestapi.GHCall) (relay.Action, error) {
	if call.Get("body") == "" {
		return relay.Action{}, errors.New("a comment needs --body or --body-file")
	}
	pull, err := c.resolvePullRequest(ctx, call)
	// Anyone can open a pull request from a fork's branch that has the same name as the box's.
	safe := c.isBoxBranch(pull.HeadRefName) && !pull.IsCrossRepository
	return writeAction(fmt.Sprintf("comment on pull request #%d in %s", pull.Number, c.target), safe, pull.describe(), call), err
}

func (c *ghClient) planMerge(ctx context.Context, call *guestapi.GHCall) (relay.Action, error) {
	methods := slices.DeleteFunc([]string{"merge", "squash", "rebase"}, func(method string) bool { return call.Get(method) != "true" })
	if len(methods) != 1 {
		return relay.Action{}, errors.New("merging needs one of --merge, --squash and --rebase")
	}
	pull, err := c.resolvePullRequest(ctx, call)
	if err != nil {
		return relay.Action{}, err
	}
	if pull.State != "OPEN" {
		return relay.Action{}, fmt.Errorf("pull request #%d is %s", pull.Number, strings.ToLower(pull.State))
	}
	if !git.IsID(pull.HeadRefOid) || !strings.HasPrefix(pull.HeadRefOid, call.Get("match-head-commit")) {
		return relay.Action{}, fmt.Errorf("the head of pull request #%d is %q, not the commit to merge", pull.Number, pull.HeadRefOid)
	}
	call.Set("match-head-commit", pull.HeadRefOid)
	lines := append(pull.describe(), "Method: "+methods[0], "Head commit: "+pull.HeadRefOid)
	if call.Has("subject") {
		lines = append(lines, "Subject: "+call.Get("subject"))
	}
	return writeAction(fmt.Sprintf("merge pull request #%d into %s in %s", pull.Number, pull.BaseRefName, c.target), false, lines, call), nil
}

// pullRequest has the fields of `gh pr view --json`.
type pullRequest struct {
	Number                               int
	Title, State                         string
	BaseRefName, HeadRefName, HeadRefOid string
	IsCrossRepository                    bool
}

// resolvePullRequest looks up the selected pull request and makes the call name it by number, so that the approval and
// the write are about the same one.
func (c *ghClient) resolvePullRequest(ctx context.Context, call *guestapi.GHCall) (pull pullRequest, err error) {
	answer, err := c.output(ctx, "gh", "pr", "view", "--repo="+c.target.String(),
		"--json=number,title,state,baseRefName,headRefName,headRefOid,isCrossRepository", "--", call.Selector)
	if err != nil {
		return pull, err
	}
	if err := json.Unmarshal([]byte(answer), &pull); err != nil {
		return pull, fmt.Errorf("parse the pull request that the host's gh printed: %w", err)
	}
	call.Selector = strconv.Itoa(pull.Number)
	return pull, nil
}

func (p pullRequest) describe() []string {
	head := p.HeadRefName
	if p.IsCrossRepository {
		head += " (of a fork)"
	}
	return []string{fmt.Sprintf("#%d %s", p.Number, p.Title), fmt.Sprintf("From %s into %s", head, p.BaseRefName)}
}

func writeAction(title string, safe bool, details []string, call *guestapi.GHCall) relay.Action {
	post := forge.Post{Title: call.Get("title"), Body: call.Get("body"), Labels: call.Flags["label"]}
	return forge.WithPost(relay.Action{Kind: auditKind, Title: title, Safe: safe, Details: details}, post)
}
