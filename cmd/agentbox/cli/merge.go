package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newMerge(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge [box]",
		Short: "Merge a box's commits into the current branch",
		Long: `Merge a box's HEAD into the current branch, and keep your uncommitted work. A merge that would
conflict changes nothing. "agentbox undo" takes it back.`,
		Example: "  agentbox merge fix-login",
	}
	withOthers := cmd.Flags().Bool(work.OtherCommitsFlag, false, "also bring the commits that the box started from, if this branch lacks them")
	return con.onResult(cmd, (*box.Connection).Look, func(ctx context.Context, result *work.Result) error {
		con.sayEach(result.Notices)
		all, err := con.writer().Merge(ctx, result, *withOthers)
		if err != nil {
			return err
		}
		for _, merged := range all {
			con.print("Merged %s from %s into %s in %s.", text.Count(merged.Commits, "commit"), merged.From, merged.Into, merged.WorkTree)
			for _, note := range merged.Notes {
				con.print("%s", note)
			}
		}
		if len(all) == 0 {
			con.say("Nothing to merge. `agentbox apply %s` brings uncommitted work too.", result.Box.Name)
		} else if left, err := result.Uncommitted(ctx); err != nil {
			con.say("What is uncommitted in the box could not be listed: %v", err)
		} else if len(left) > 0 {
			con.say("Uncommitted in the box, and so not merged: %s. `agentbox apply %s` brings that too.", text.Some(left, 10), result.Box.Name)
		}
		return nil
	})
}
