package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/teleport/work"
)

func newMerge(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge [box]",
		Short: "Merge a box's commits into the current branch",
		Long: `Merge a box's HEAD into the current branch, and keep your uncommitted work. A merge that would
conflict changes nothing. "agentbox undo" reverts it.`,
		Example: "  agentbox merge fix-login",
	}
	withOthers := cmd.Flags().Bool(work.OtherCommitsFlag, false, "also merge commits that the box started from or pulled, if this branch lacks them")
	return onReference(con, cmd, func(ctx context.Context, reference string) error {
		return con.app.Work.Merge(ctx, con, reference, *withOthers)
	})
}
