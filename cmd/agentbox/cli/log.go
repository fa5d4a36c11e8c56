package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newLog(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "log [box]",
		Short:   "List a box's commits that are not merged",
		Example: "  agentbox log fix-login",
	})
	sinceStart := sinceStartFlag(cmd)
	return onReference(con, cmd, func(ctx context.Context, reference string) error {
		b, commits, err := con.app.Work.Log(ctx, reference, *sinceStart)
		if err != nil {
			return err
		}
		return commitsTable(b, *sinceStart).print(con, commits)
	})
}

func commitsTable(b store.Box, sinceStart bool) table[work.Commit] {
	none := "no commits that are not here"
	if sinceStart {
		none = "no commits"
	}
	return table[work.Commit]{
		row: func(commit work.Commit) []string {
			row := []string{commit.ID[:10], text.Age(commit.Date) + " ago"}
			if len(b.Repos) > 1 {
				row = append(row, commit.Repository)
			}
			return append(row, commit.Subject)
		},
		ifEmpty: fmt.Sprintf("%s has made %s. `agentbox diff %[1]s` shows its uncommitted work.", b.Name, none),
	}
}
