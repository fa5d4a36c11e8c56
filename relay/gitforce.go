package relay

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// checkForce ties a forced update to the commit that it replaces, so that the push fails if the
// remote moves after this check. drops describes the commits that it would remove and that were
// never on the box's branch, if there are any.
func (r remote) checkForce(ctx context.Context, update guestapi.RefUpdate) (leased guestapi.RefUpdate, drops []string, err error) {
	if update.Force && update.Lease == "" {
		present, err := r.present(ctx)
		if err != nil {
			return update, nil, err
		}
		update.Lease = cmp.Or(present[update.Ref], strings.Repeat("0", len(update.New)))
	}
	if git.IsZero(update.Lease) {
		return update, nil, nil
	}
	others, commits, err := teleport.DropsOthers(ctx, r.repo, update.Lease, update.New, maxShownCommits)
	if err != nil || !others {
		return update, nil, err
	}
	if len(commits) == 0 {
		commits = []string{fmt.Sprintf("  %.10s, which the host has not fetched", update.Lease)}
	}
	drops = []string{fmt.Sprintf("%s on %s has commits that were never on this box's branch, and the push DROPS them:", strings.TrimPrefix(update.Ref, "refs/heads/"), r.name)}
	for _, commit := range commits {
		drops = append(drops, text.Line(commit))
	}
	return update, drops, nil
}

// present maps the remote's refs to where they are now.
func (r remote) present(ctx context.Context) (map[string]string, error) {
	var listing, complaints strings.Builder
	if err := r.list(ctx, &listing, &complaints); err != nil {
		return nil, fmt.Errorf("the remote could not be read: %s", git.StripMessages(strings.TrimSpace(complaints.String()), r.url))
	}
	return parseListing(listing.String()), nil
}

// parseListing reads the output of `git ls-remote`.
func parseListing(listing string) map[string]string {
	present := map[string]string{}
	for _, line := range git.Split(listing, '\n') {
		id, ref, _ := strings.Cut(line, "\t")
		present[ref] = id
	}
	return present
}

// notePushed lets a later push replace a commit that went out as the box's branch.
func (r remote) notePushed(commit string) {
	if err := teleport.NoteOwn(r.repo, commit); err != nil {
		slog.Warn("a push that replaces this one may ask", "box", r.box.ID, "error", err)
	}
}
