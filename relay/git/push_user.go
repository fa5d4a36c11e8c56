package git

import (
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
	"agentbox/internal/text"
	"agentbox/relay"
)

// minCommitID is the length of the shortest abbreviated id that Push.Drop and Push.Allow accept.
const minCommitID = 7

func namesCommit(ids []string, commit string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return len(id) >= minCommitID && strings.HasPrefix(commit, id) })
}

// ServeUserPush serves relay.Client.Push.
func (h *Handler) ServeUserPush(w http.ResponseWriter, request *http.Request, push relay.Push) {
	var redacted strings.Builder
	messages := &relay.Redactor{W: &redacted}
	var err error
	// The user's Ctrl+C interrupts the push at once.
	h.box.Write(request.Context(), 0, func(ctx context.Context) {
		title := fmt.Sprintf("the user pushes %s (%.10s) to %s", push.Branch, push.Commit, push.Remote)
		var reached []string
		reached, err = h.pushForUser(ctx, push, messages)
		if err != nil && len(reached) > 0 {
			h.box.AuditResult("push", title+", at "+strings.Join(reached, ", "), nil)
			title += ", at its next URL"
		}
		h.box.AuditResult("push", title, withoutAdvice(err))
	})
	_ = messages.Flush() // A strings.Builder never fails.
	answer := relay.PushResult{Messages: redacted.String()}
	if err != nil {
		answer.Error = git.StripCredentials(err.Error())
		answer.Drops, _ = errors.AsType[*relay.DropError](err)
		answer.Sensitive, _ = errors.AsType[*relay.SensitiveError](err)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// pushForUser pushes to each of the remote's URLs until one fails. It returns those at which the push has arrived.
func (h *Handler) pushForUser(ctx context.Context, push relay.Push, messages *relay.Redactor) (reached []string, err error) {
	box, err := h.box.Record(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(box.Repos, func(r store.Repo) bool { return r.Path == push.Repo })
	update := guestapi.RefUpdate{Ref: "refs/heads/" + push.Branch, New: push.Commit, Lease: push.Lease, Force: push.Force}
	if i < 0 || !isValidUpdate(update) || update.New == "" {
		return nil, fmt.Errorf("%q cannot be pushed", push.Branch)
	}
	j := slices.IndexFunc(box.Repos[i].Remotes, func(r store.Remote) bool { return r.Name == push.Remote })
	if j < 0 {
		return nil, fmt.Errorf("the box has no remote named %s\n`agentbox shell %s -- git remote` lists those that it has", push.Remote, box.Name)
	}
	for index := range box.Repos[i].Remotes[j].PushURLs {
		r, err := openRemote(ctx, h.box.Env(), remote{box: box, repo: box.Repos[i], name: push.Remote}, guestapi.GitPush, index)
		if err != nil {
			return reached, err
		}
		messages.URL = r.url
		if err := h.checkForUser(ctx, r, push); err != nil {
			return reached, err
		}
		if err := h.sendForUser(ctx, r, push, update, messages); err != nil {
			return reached, err
		}
		reached = append(reached, r.url)
	}
	return reached, nil
}

// checkForUser refuses a push with findings that the user has not allowed. The user's review does not cover them:
// it does not show a file that one commit adds and the next deletes.
func (h *Handler) checkForUser(ctx context.Context, r remote, push relay.Push) error {
	if namesCommit(push.Allow, push.Commit) {
		return nil
	}
	found, err := h.findSensitive(ctx, r, []string{push.Commit})
	if err != nil || !found.needApproval() {
		return err
	}
	return &relay.SensitiveError{Commit: push.Commit, Details: found.lines()}
}

func (h *Handler) sendForUser(ctx context.Context, r remote, push relay.Push, update guestapi.RefUpdate, messages *relay.Redactor) error {
	update, drops, err := h.checkForce(ctx, r, update)
	if err != nil {
		return err
	}
	if len(drops) > 0 && !namesCommit(push.Drop, update.Lease) {
		return &relay.DropError{Tip: update.Lease, Details: drops, Pull: r.pullCommand(push.Branch)}
	}
	report, err := r.send(ctx, guestapi.GitRequest{Updates: []guestapi.RefUpdate{update}}, messages)
	switch status := report[update.Ref]; {
	case err != nil:
		return err
	case status.flag == flagUnknown:
		return errNoReport
	case status.flag == flagRefused:
		return r.explainRefusal(push, status.reason)
	}
	r.recordPushed(update.New)
	return nil
}

func (r remote) explainRefusal(push relay.Push, reason string) error {
	err := fmt.Errorf("%s refused %s: %s", push.Remote, push.Branch, reason)
	if strings.Contains(reason, "fetch first") || reason == nonFastForward {
		return fmt.Errorf("%w\nIt has commits that the box lacks. `%s` brings them into the box, --to picks another branch, and --force replaces them",
			err, r.pullCommand(push.Branch))
	}
	return err
}

// pullCommand is what the user runs to pull a branch of the remote into the box. A bare pull would bring the upstream.
func (r remote) pullCommand(branch string) string {
	if r.repo.Path == "." {
		return text.Quote("agentbox", "git", "pull", r.box.Name, r.name, branch)
	}
	return text.Quote("agentbox", "shell", r.box.Name, "--", "git", "-C", r.repo.BoxDir(), "pull", r.name, branch)
}

// withoutAdvice returns the cause of a failed push for the audit log. The lines after it are for the user's terminal.
func withoutAdvice(err error) error {
	if drops, ok := errors.AsType[*relay.DropError](err); ok {
		return fmt.Errorf("it would drop %.10s, which was never on the box's branch", drops.Tip)
	}
	if sensitive, ok := errors.AsType[*relay.SensitiveError](err); ok {
		return errors.New(strings.Join(strings.Fields(strings.Join(sensitive.Details, " ")), " "))
	}
	if err == nil || errors.Is(err, relay.ErrUnknownResult) {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(cause)
}
