package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
)

// maxShownCommits is how many of a ref's commits a question lists.
const maxShownCommits = 20

// isBoxBranch reports whether an update only writes the branch that agentbox created for the box.
// An update with push options does not count, because an option can make a forge merge or deploy.
func isBoxBranch(repo store.Repo, update guestapi.RefUpdate, options []string) bool {
	return repo.Owned && update.Ref == "refs/heads/"+repo.Branch && update.New != "" && len(options) == 0
}

// authorizePush returns the updates that are allowed, and adds the reason for each of the others to refused.
// The commits are already on the host, so a question shows exactly what would be sent.
func (h *Handler) authorizePush(
	ctx context.Context, r remote, request guestapi.GitRequest, refused map[string]string, messages io.Writer,
) []guestapi.RefUpdate {
	if request.DryRun {
		return request.Updates
	}
	var safe, others, allowed []guestapi.RefUpdate
	var dropped []string
	// found holds the findings for the box's branch, if the push includes it.
	var found findings
	for _, update := range request.Updates {
		if !isBoxBranch(r.repo, update, request.PushOptions) {
			others = append(others, update)
			continue
		}
		leased, drops, err := h.checkForce(ctx, r, update)
		if err == nil {
			found, err = h.findSensitive(ctx, r, []string{update.New})
		}
		switch {
		case err != nil:
			refused[update.Ref] = refusal(err)
		case len(drops) > 0 || found.needApproval():
			others = append(others, leased)
			dropped = drops
		default:
			safe = append(safe, leased)
		}
	}
	// The safe updates are authorized first and separately, so that they go through even if the user denies the others.
	for i, updates := range [][]guestapi.RefUpdate{safe, others} {
		if len(updates) == 0 {
			continue
		}
		title := r.pushTitle(updates)
		isSafe := i == 0
		if !isSafe && len(dropped) > 0 {
			title += " by force, dropping other people's commits"
		} else if !isSafe && slices.ContainsFunc(updates, guestapi.RefUpdate.IsForced) {
			title += " by force"
		}
		if paths := found.paths(); len(paths) > 0 {
			title += fmt.Sprintf(", with %.200s", text.Some(paths, 3))
		}
		err := h.box.Authorize(ctx, relay.Action{
			Kind:  "push",
			Title: title,
			Safe:  isSafe,
			Describe: func(ctx context.Context) (_ []string, err error) {
				all := found
				if len(updates) > 1 || !isBoxBranch(r.repo, updates[0], request.PushOptions) {
					if all, err = h.findSensitive(ctx, r, commitsOf(updates)); err != nil {
						return nil, err
					}
				}
				lines, err := r.describe(ctx, updates, request.PushOptions)
				return slices.Concat(all.lines(), lines, dropped), err
			},
		}, messages)
		if err == nil {
			allowed = append(allowed, updates...)
			continue
		}
		for _, update := range updates {
			refused[update.Ref] = refusal(err)
		}
	}
	return allowed
}

// refusal turns an error into the one line that git in the box prints beside a rejected ref.
func refusal(err error) string { return "agentbox: " + text.Line(git.StripCredentials(err.Error())) }

func (r remote) pushTitle(updates []guestapi.RefUpdate) string {
	var refs []string
	for _, update := range updates {
		if name := strings.TrimPrefix(strings.TrimPrefix(update.Ref, "refs/"), "heads/"); update.New == "" {
			refs = append(refs, "the deletion of "+name)
		} else {
			refs = append(refs, fmt.Sprintf("%s (%.10s)", name, update.New))
		}
	}
	return fmt.Sprintf("push %s to %s", text.Some(refs, 5), r.name)
}

// describe says what the updates would do to the remote as it is now. It gives each update that could replace commits
// a lease on the current tip, so that the approval does not cover commits that arrive later.
func (r remote) describe(ctx context.Context, updates []guestapi.RefUpdate, options []string) ([]string, error) {
	remoteRefs, err := r.listRefs(ctx)
	if err != nil {
		return nil, err
	}

	lines := []string{fmt.Sprintf("Remote: %s (%s)", r.name, git.StripCredentials(r.url))}
	for _, option := range options {
		lines = append(lines, "Push option: "+option)
	}
	for i, update := range updates {
		old := remoteRefs[update.Ref]
		effect, err := r.describeUpdate(ctx, old, update)
		if err != nil {
			return nil, err
		}
		lines = append(lines, effect...)
		leaseHolds := update.Lease == old || old == "" && git.IsZero(update.Lease)
		if update.Lease != "" && !leaseHolds {
			return nil, errors.New("stale info: the remote has moved since the box's last fetch")
		}
		if update.Lease == "" && (update.Force || update.New == "") {
			updates[i].Lease = cmp.Or(old, strings.Repeat("0", len(cmp.Or(update.New, r.repo.Base))))
		}
	}
	return lines, nil
}

func (r remote) describeUpdate(ctx context.Context, old string, update guestapi.RefUpdate) ([]string, error) {
	if update.New == "" {
		return []string{fmt.Sprintf("%s: DELETED, now at %.10s", update.Ref, cmp.Or(old, "nothing"))}, nil
	}
	repo := r.storedObjects()
	heading := "new"
	known := "--remotes=" + r.name
	if old != "" {
		// This fails if the host lacks old, which then cannot be an ancestor of a commit that the host has.
		forward, _ := git.IsAncestor(ctx, repo, old, update.New)
		switch {
		case forward && !strings.HasPrefix(update.Ref, "refs/tags/"):
			heading = fmt.Sprintf("moves forward from %.10s", old)
			known = old
		case update.IsForced():
			heading = fmt.Sprintf("HISTORY IS REWRITTEN, %.10s is replaced", old)
		default:
			heading = fmt.Sprintf("does not follow from %.10s, so the remote will refuse it", old)
		}
	}
	count, countErr := repo.Output(ctx, "rev-list", "--count", update.New, "--not", known, "--")
	log, logErr := git.DescribeCommits(ctx, repo, maxShownCommits, nil, update.New, "--not", known, "--")
	lines := append([]string{fmt.Sprintf("%s → %.10s: %s, with %s new commit(s)", update.Ref, update.New, heading, count)}, log...)
	return lines, errors.Join(countErr, logErr)
}
