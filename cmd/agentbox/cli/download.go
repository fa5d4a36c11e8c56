package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/privatefile"
	"agentbox/teleport/work"
)

func newDownload(con *console) *cobra.Command {
	var options app.DownloadOptions
	command := func(use, short, example string, only func(string) bool) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  agentbox download " + example}
		return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
			options.Only = only
			options.List = func(changes []work.Change) error { return changesTable(c.Box.Name).print(con, changes) }
			return con.app.Work.Download(ctx, con, c, options)
		})
	}
	cmd := command("download [box]", "List the files that a box has changed, and copy them here", "fix-login --dry-run", nil)
	cmd.AddCommand(
		command("config [box]", "Download only agentbox.yaml", "config", app.IsProjectFile),
		command("env [box]", "Download only env files, ignored ones too", "env", privatefile.IsEnvFile))
	cmd.Flags().BoolVar(&options.WithEnv, "with-env", false, "also copy env files that git ignores")
	flags := cmd.PersistentFlags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "only list them")
	flags.BoolVarP(&options.Yes, "yes", "y", false, "copy those that have not changed here, without asking")
	flags.BoolVar(&options.Force, "force", false, "also overwrite those that have changed here")
	flags.BoolVar(&con.asJSON, "json", false, "list them as JSON")
	return cmd
}
