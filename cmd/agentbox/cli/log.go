package cli

import (
	"context"

	"agentbox/internal/text"

	"github.com/spf13/cobra"
)

func newLog(con *console) *cobra.Command {
	cmd := &cobra.Command{Use: "log [box]", Short: "List a box's commits that are not merged", Example: "  agentbox log fix-login"}
	asJSON := jsonFlag(cmd)
	sinceStart := sinceStartFlag(cmd)
	return onReference(con, cmd, func(ctx context.Context, reference string) error {
		b, all, err := con.app.Work.Log(ctx, reference, *sinceStart)
		if err != nil {
			return err
		}
		switch {
		case *asJSON:
			return con.printJSON(orEmpty(all))
		case len(all) == 0 && *sinceStart:
			con.say("%s has made no commits. `agentbox diff %[1]s` shows its uncommitted work.", b.Name)
		case len(all) == 0:
			con.say("%s has made no commits that are not here. `agentbox diff %[1]s` shows its uncommitted work.", b.Name)
		}
		var rows [][]string
		for _, commit := range all {
			row := []string{commit.ID[:10], text.Age(commit.Date) + " ago"}
			if len(b.Repos) > 1 {
				row = append(row, commit.Repository)
			}
			rows = append(rows, append(row, commit.Subject))
		}
		return con.printTable(rows)
	})
}
