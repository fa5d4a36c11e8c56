package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// Push is one that the user has asked for on the host, of a commit that has landed.
// The box has no part in it, so it needs no approval and lends none.
type Push struct {
	// Repo is the path of one of the box's repositories, and Remote the name of one of its remotes.
	Repo   string `json:"repo"`
	Remote string `json:"remote"`
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	// Lease, if set, is the commit that the push may replace.
	Lease string `json:"lease,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Drop lists commits, or starts of their ids, that a forced push may replace although they were never on the box's branch.
	Drop []string `json:"drop,omitempty"`
	// Allow lists commits, or starts of their ids, that may go although they or their history hold secrets or change CI definitions.
	Allow []string `json:"allow,omitempty"`
}

// DropError refuses a forced push that would drop commits that were never on the box's branch.
type DropError struct {
	// Tip is the commit at the remote, and Details describe what would be dropped.
	Tip     string   `json:"tip"`
	Details []string `json:"details"`
}

func (e *DropError) Error() string {
	return fmt.Sprintf("%s\nTo keep them, pull them into the box. To drop them, push again with --drop %.12s", strings.Join(e.Details, "\n"), e.Tip)
}

// SensitiveError refuses a push whose commits hold a carried or env file, or change CI definitions.
type SensitiveError struct {
	// Commit is the one that would be pushed, and Details name the paths.
	Commit  string   `json:"commit"`
	Details []string `json:"details"`
}

func (e *SensitiveError) Error() string {
	return fmt.Sprintf("the push needs your approval.\n%s\nTo send them, push again with --allow %.12s", strings.Join(e.Details, "\n"), e.Commit)
}

// minCommitID is the shortest start of an id that names a commit in Push.Drop and Push.Allow.
const minCommitID = 7

func namesCommit(ids []string, commit string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return len(id) >= minCommitID && strings.HasPrefix(commit, id) })
}

// pushed is the answer to a Push.
type pushed struct {
	Messages  string          `json:"messages"`
	Error     string          `json:"error,omitempty"`
	Drops     *DropError      `json:"drops,omitempty"`
	Sensitive *SensitiveError `json:"sensitive,omitempty"`
}

// Push has the relay make a push for the user, and returns what the remote said. The box must be linked.
func (c Client) Push(ctx context.Context, id string, push Push) (string, error) {
	var answer pushed
	if err := c.ask(ctx, false, "/v1/boxes/"+id+"/user-push", push, &answer); err != nil || answer.Error == "" {
		return answer.Messages, err
	}
	if answer.Drops != nil {
		return answer.Messages, answer.Drops
	}
	if answer.Sensitive != nil {
		return answer.Messages, answer.Sensitive
	}
	return answer.Messages, errors.New(answer.Error)
}

func (r *relay) userPush(w http.ResponseWriter, request *http.Request) {
	var push Push
	if !readJSON(w, request, &push) {
		return
	}
	c := r.connectionFor(w, request)
	if c == nil {
		return
	}
	var said strings.Builder
	messages := &redactor{w: &said}
	err := c.pushForUser(request.Context(), push, messages)
	_ = messages.flush() // A builder takes all.
	c.recordResult("push", fmt.Sprintf("the user pushes %s (%.10s) to %s", push.Branch, push.Commit, push.Remote), err)
	answer := pushed{Messages: said.String()}
	if err != nil {
		answer.Error = git.StripCredentials(err.Error())
		answer.Drops, _ = errors.AsType[*DropError](err)
		answer.Sensitive, _ = errors.AsType[*SensitiveError](err)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (c *connection) pushForUser(ctx context.Context, push Push, messages *redactor) error {
	box, err := c.Boxes.Located(ctx, c.id)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(box.Repos, func(r store.Repo) bool { return r.Path == push.Repo })
	update := guestapi.RefUpdate{Ref: "refs/heads/" + push.Branch, New: push.Commit, Lease: push.Lease, Force: push.Force}
	if i < 0 || !wellFormed(update) || update.New == "" {
		return fmt.Errorf("%q cannot be pushed", push.Branch)
	}
	j := slices.IndexFunc(box.Repos[i].Remotes, func(r store.Remote) bool { return r.Name == push.Remote })
	if j < 0 {
		return fmt.Errorf("the box has no remote named %s\n`agentbox shell %s -- git remote` lists those that it has", push.Remote, box.Name)
	}
	for index := range box.Repos[i].Remotes[j].PushURLs {
		r, err := c.openRemote(ctx, remote{box: box, repo: box.Repos[i], name: push.Remote}, guestapi.GitPush, index)
		if err != nil {
			return err
		}
		messages.url = r.url
		if err := c.checkForUser(ctx, r, push); err != nil {
			return err
		}
		if err := r.sendForUser(ctx, push, update, messages); err != nil {
			return err
		}
	}
	return nil
}

// checkForUser refuses what the user may not have seen: no review shows a file that one commit adds and the next deletes.
func (c *connection) checkForUser(ctx context.Context, r remote, push Push) error {
	if namesCommit(push.Allow, push.Commit) {
		return nil
	}
	found, err := c.findSensitive(ctx, r, []string{push.Commit})
	if err != nil || !found.found() {
		return err
	}
	return &SensitiveError{Commit: push.Commit, Details: found.lines()}
}

func (r remote) sendForUser(ctx context.Context, push Push, update guestapi.RefUpdate, messages *redactor) error {
	update, drops, err := r.checkForce(ctx, update)
	if err != nil {
		return err
	}
	if len(drops) > 0 && !namesCommit(push.Drop, update.Lease) {
		return &DropError{Tip: update.Lease, Details: drops}
	}
	result := guestapi.GitResult{Refused: map[string]string{}}
	if err := r.send(ctx, guestapi.GitRequest{Updates: []guestapi.RefUpdate{update}}, &result, messages); err != nil || len(result.Refused) > 0 {
		return cmp.Or(err, push.refusal(result.Refused[update.Ref]))
	}
	r.notePushed(update.New)
	return nil
}

func (p Push) refusal(reason string) error {
	if strings.Contains(reason, "fetch first") || reason == nonFastForward {
		reason += "\nIt has commits that the box lacks. `agentbox git pull` brings them, --to picks another branch, and --force replaces them"
	}
	return fmt.Errorf("%s refused %s: %s", p.Remote, p.Branch, reason)
}
