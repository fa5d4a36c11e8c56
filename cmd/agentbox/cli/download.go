package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

type downloadOptions struct {
	dryRun, yes, force, withEnv, asJSON bool
	// only picks the files of a subcommand, ignored or not.
	only func(path string) bool
}

func newDownload(con *console) *cobra.Command {
	var options downloadOptions
	command := func(use, short, example string, only func(string) bool) *cobra.Command {
		return inBox(con, &cobra.Command{Use: use, Short: short, Example: "  agentbox download " + example}, func(ctx context.Context, c *box.Connection) error {
			options.only = only
			return con.download(ctx, c, options)
		})
	}
	cmd := command("download [box]", "List the files that a box has changed, and copy them here", "fix-login --dry-run", nil)
	cmd.AddCommand(
		command("config [box]", "Download only agentbox.yaml", "config", isProjectFile),
		command("env [box]", "Download only env files, ignored ones too", "env", teleport.IsEnvFile))
	cmd.Flags().BoolVar(&options.withEnv, "with-env", false, "also copy env files that git ignores")
	flags := cmd.PersistentFlags()
	flags.BoolVar(&options.dryRun, "dry-run", false, "only list them")
	flags.BoolVarP(&options.yes, "yes", "y", false, "copy those that have not changed here, without asking")
	flags.BoolVar(&options.force, "force", false, "also overwrite those that have changed here")
	flags.BoolVar(&options.asJSON, "json", false, "list them as JSON")
	return cmd
}

func (con *console) download(ctx context.Context, c *box.Connection, options downloadOptions) error {
	read := c.Take
	if options.dryRun {
		read = c.Look
	}
	result, err := read(ctx)
	if err != nil {
		return err
	}
	defer result.Close()
	con.sayEach(result.Notices)
	wentOn := false
	how := work.DownloadOptions{Only: options.only, Force: options.force, Asks: !options.yes && !options.force}
	how.List = func(changes []work.Change) (_ bool, err error) {
		wentOn, err = con.listDownloads(ctx, result, changes, options)
		return wentOn, err
	}
	if options.withEnv || options.only != nil {
		how.Ignored = c.IgnoredFiles
	}
	downloaded, err := con.writer().Download(ctx, result, how)
	if err != nil || !wentOn {
		return err
	}
	advice := "The list above says why"
	if downloaded.Forcible {
		advice = "--force overwrites files that changed here, and `agentbox undo` brings yours back"
	}
	if len(downloaded.Changes) == 0 && len(downloaded.Left) > 0 {
		return fmt.Errorf("nothing was downloaded. These are left as they are: %s\n%s", text.Some(downloaded.Left, 10), advice)
	}
	con.say("Downloaded %s.", text.Count(len(downloaded.Changes), "file"))
	if len(downloaded.Left) > 0 {
		con.say("These are left as they are: %s\n%s", text.Some(downloaded.Left, 10), advice)
	}
	return nil
}

// listDownloads returns whether to copy the files.
func (con *console) listDownloads(ctx context.Context, result *work.Result, changes []work.Change, options downloadOptions) (_ bool, err error) {
	if options.asJSON {
		err = con.printJSON(append([]work.Change{}, changes...))
	} else {
		err = con.printChanges(result, changes)
	}
	switch {
	case err != nil || options.dryRun || len(changes) == 0:
		return false, err
	case options.yes || options.force:
		return true, nil
	case !con.interactive():
		return false, errors.New("there is no terminal to ask on: pass -y to copy these files")
	}
	return con.confirm(ctx, "Copy these files here?")
}
