package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
	"agentbox/teleport/work"
)

func newLog(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "log [box]", Short: "List a box's commits that are not merged", Example: "  agentbox log fix-login"}
	asJSON := jsonFlag(cmd)
	sinceStart := sinceStartFlag(cmd)
	return app.onBox(cmd, func(ctx context.Context, b store.Box) error {
		if _, err := app.host.Status(ctx, b); err != nil {
			return err
		}
		all := []work.Commit{}
		for _, repo := range b.Repos {
			commits, err := work.Log(ctx, repo, *sinceStart)
			if err != nil {
				return err
			}
			all = append(all, commits...)
		}
		if *asJSON {
			return app.printJSON(all)
		} else if len(all) == 0 && *sinceStart {
			app.say("%s has made no commits. `agentbox diff %[1]s` shows its uncommitted work.", b.Name)
		} else if len(all) == 0 {
			app.say("%s has made no commits that are not here. `agentbox diff %[1]s` shows its uncommitted work.", b.Name)
		}
		var rows [][]string
		for _, commit := range all {
			row := []string{commit.ID[:10], age(commit.Date) + " ago"}
			if len(b.Repos) > 1 {
				row = append(row, commit.Repository)
			}
			rows = append(rows, append(row, commit.Subject))
		}
		return app.printTable(rows)
	})
}
