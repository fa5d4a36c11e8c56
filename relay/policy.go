package relay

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
)

const (
	// maxShownCommits is how many of a ref's commits a question lists.
	maxShownCommits = 20
	maxPushOptions  = 50
)

func wellFormed(update guestapi.RefUpdate) bool {
	return git.IsRef(update.Ref) && (update.New == "" || git.IsID(update.New) && !git.IsZero(update.New)) && (update.Lease == "" || git.IsID(update.Lease))
}

// isOwn reports whether an update is of the branch that agentbox made for the box.
// A push option takes that away, since a forge may merge or deploy on one.
func isOwn(repo store.Repo, update guestapi.RefUpdate, options []string) bool {
	return repo.Owned && update.Ref == "refs/heads/"+repo.Branch && update.New != "" && len(options) == 0
}

// permit returns the updates that may go ahead, and gives the reason for each of the others.
// The commits are on the host by now, so a question shows what would really be sent.
func (c *connection) permit(ctx context.Context, r remote, request guestapi.GitRequest, refused map[string]string, messages io.Writer) []guestapi.RefUpdate {
	if request.DryRun {
		return request.Updates
	}
	var own, others, permitted []guestapi.RefUpdate
	var dropped []string
	// found is what the box's own branch holds, if that is among the updates.
	var found sensitive
	for _, update := range request.Updates {
		if !isOwn(r.repo, update, request.PushOptions) {
			others = append(others, update)
			continue
		}
		leased, drops, err := r.checkForce(ctx, update)
		if err == nil {
			found, err = c.findSensitive(ctx, r, []string{update.New})
		}
		switch {
		case err != nil:
			refused[update.Ref] = refusal(err)
		case len(drops) > 0 || found.found():
			others = append(others, leased)
			dropped = drops
		default:
			own = append(own, leased)
		}
	}
	for i, updates := range [][]guestapi.RefUpdate{own, others} {
		if len(updates) == 0 {
			continue
		}
		title := r.describeBriefly(updates)
		if paths := found.paths(); len(paths) > 0 {
			title += fmt.Sprintf(", with %.200s", text.Some(paths, 3))
		}
		err := c.authorize(ctx, action{
			kind: "push", title: title, safe: i == 0,
			describe: func(ctx context.Context) (_ []string, err error) {
				all := found
				if len(updates) > 1 || !isOwn(r.repo, updates[0], request.PushOptions) {
					if all, err = c.findSensitive(ctx, r, commitsOf(updates)); err != nil {
						return nil, err
					}
				}
				lines, err := r.describe(ctx, updates, request.PushOptions)
				return slices.Concat(all.lines(), lines, dropped), err
			},
		}, messages)
		if err == nil {
			permitted = append(permitted, updates...)
			continue
		}
		for _, update := range updates {
			refused[update.Ref] = refusal(err)
		}
	}
	return permitted
}

func refusal(err error) string { return "agentbox: " + text.Line(git.StripCredentials(err.Error())) }

func (r remote) describeBriefly(updates []guestapi.RefUpdate) string {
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

// describe says what the updates would do to the remote as it is now. It ties those that could
// replace something to what is there now, so that a yes covers nothing that comes later.
func (r remote) describe(ctx context.Context, updates []guestapi.RefUpdate, options []string) ([]string, error) {
	present, err := r.present(ctx)
	if err != nil {
		return nil, err
	}

	lines := []string{fmt.Sprintf("Remote: %s (%s)", r.name, git.StripCredentials(r.url))}
	for _, option := range options {
		lines = append(lines, "Push option: "+option)
	}
	for i, update := range updates {
		old := present[update.Ref]
		effect, err := r.effect(ctx, old, update)
		if err != nil {
			return nil, err
		}
		lines = append(lines, effect...)
		if replaces := update.Force || update.New == "" || update.Lease != ""; replaces && update.Lease == "" {
			updates[i].Lease = cmp.Or(old, strings.Repeat("0", len(cmp.Or(update.New, r.repo.Base))))
		} else if replaces && update.Lease != old && (old != "" || !git.IsZero(update.Lease)) {
			return nil, errors.New("stale info: the remote has moved since the box's last fetch")
		}
	}
	return lines, nil
}

func (r remote) effect(ctx context.Context, old string, update guestapi.RefUpdate) ([]string, error) {
	if update.New == "" {
		return []string{fmt.Sprintf("%s: DELETED, now at %.10s", update.Ref, cmp.Or(old, "nothing"))}, nil
	}
	repo := r.storedObjects()
	heading := "new"
	known := "--remotes=" + r.name
	if old != "" {
		// A commit that the host lacks is not in the history of one that it has.
		forward, _ := git.IsAncestor(ctx, repo, old, update.New)
		switch {
		case forward && !strings.HasPrefix(update.Ref, "refs/tags/"):
			heading = fmt.Sprintf("moves forward from %.10s", old)
			known = old
		case update.Force || update.Lease != "":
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
