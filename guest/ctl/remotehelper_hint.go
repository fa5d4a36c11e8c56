package ctl

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

// explainRejection names the command that gets the remote's commits on the current branch, if git has not pushed it
// because of those. Git's own hint is a bare `git pull`, which misleads where that brings another branch, as on the box's own.
func (h *remoteHelper) explainRejection(ctx context.Context) {
	if h.listed == "" {
		return
	}
	head, err := git.ReadHead(ctx, h.repo)
	branch, isBranch := strings.CutPrefix(head.Ref, "refs/heads/")
	// Git sends a push without force too, if it lacks the remote's commit.
	isOtherPush := slices.ContainsFunc(h.request.Updates, func(update guestapi.RefUpdate) bool {
		return update.Ref == head.Ref && (update.IsForced() || update.New != head.Commit)
	})
	upstream := h.config.Get("branch." + branch + ".merge")
	pullsSame := upstream == head.Ref && h.config.Get("branch."+branch+".remote") == h.remote
	pullsAnother := upstream != "" && !pullsSame
	if err != nil || !isBranch || isOtherPush || !pullsAnother {
		return
	}
	for _, line := range git.Split(h.listed, '\n') {
		tip, isOurs := strings.CutSuffix(line, "\t"+head.Ref)
		if !isOurs {
			continue
		}
		// This fails if the box lacks the commit.
		if merged, _ := git.IsAncestor(ctx, h.repo.WithEnv("GIT_NO_LAZY_FETCH=1"), tip, head.Commit); !merged {
			fmt.Fprintf(os.Stderr, "agentbox: %s on %s has commits that this branch lacks, and a bare `git pull` does not bring them.\n"+
				"agentbox: Run `%s`. If you have amended or rebased them, push with --force-with-lease instead.\n",
				branch, h.remote, text.Quote("git", "pull", h.remote, branch))
		}
	}
}
