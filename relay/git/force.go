package git

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
)

// checkForce gives a forced update a lease on the commit that it replaces, so that the push fails if the remote moves
// after this check. drops describes any commits that the update would remove and that were never on the box's branch.
func (h *Handler) checkForce(ctx context.Context, r remote, update guestapi.RefUpdate) (leased guestapi.RefUpdate, drops []string, err error) {
	if update.Force && update.Lease == "" {
		remoteRefs, err := r.listRefs(ctx)
		if err != nil {
			return update, nil, err
		}
		update.Lease = cmp.Or(remoteRefs[update.Ref], strings.Repeat("0", len(update.New)))
	}
	if git.IsZero(update.Lease) {
		return update, nil, nil
	}
	others, commits, err := landing.DropsOthers(ctx, r.repo, r.storedObjects(), update.Lease, update.New, maxShownCommits)
	if err != nil || !others {
		return update, nil, err
	}
	if len(commits) == 0 {
		commits = h.describeUnfetched(ctx, r, update)
	}
	branch := strings.TrimPrefix(update.Ref, "refs/heads/")
	drops = []string{fmt.Sprintf("%s on %s has commits that were never on this box's branch, and the push DROPS them:", branch, r.name)}
	for _, commit := range commits {
		drops = append(drops, text.Line(commit))
	}
	return update, drops, nil
}

// describeUnfetched describes the dropped commits that the host lacks, by fetching them into a temporary folder.
func (h *Handler) describeUnfetched(ctx context.Context, r remote, update guestapi.RefUpdate) []string {
	onlyID := []string{fmt.Sprintf("  %.10s, which could not be fetched", update.Lease)}
	scratch, err := h.box.Store.TempDir(h.box.ID, "remote-objects-")
	if err != nil {
		return onlyID
	}
	defer ondisk.Discard(scratch)
	fetched, err := r.fetchInto(ctx, scratch, []string{update.Lease})
	if err != nil {
		return onlyID
	}
	_, commits, err := landing.DropsOthers(ctx, r.repo, fetched, update.Lease, update.New, maxShownCommits)
	if err != nil || len(commits) == 0 {
		return onlyID
	}
	return commits
}

// recordPushed records that a commit was pushed as the box's branch, so that a later forced push may replace it.
func (r remote) recordPushed(commit string) {
	if err := landing.RecordTips(r.repo, commit); err != nil {
		slog.Warn("record a pushed commit; a forced push that replaces it may need approval", "box", r.box.ID, "error", err)
	}
}
