package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/text"
	"agentbox/teleport"
)

type downloadOptions struct {
	dryRun, yes, force, withEnv, asJSON bool
	// only picks the files of a subcommand, ignored or not.
	only func(path string) bool
}

func newDownload(app *app) *cobra.Command {
	var options downloadOptions
	command := func(use, short, example string, only func(string) bool) *cobra.Command {
		return app.inBox(&cobra.Command{Use: use, Short: short, Example: "  agentbox download " + example}, func(ctx context.Context, c *box.Connection) error {
			options.only = only
			return app.download(ctx, c, options)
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

func (a *app) download(ctx context.Context, c *box.Connection, options downloadOptions) error {
	changes, err := c.Changes(ctx, options.withEnv || options.only != nil)
	if err != nil {
		return err
	}
	if options.only != nil {
		changes = slices.DeleteFunc(changes, func(change teleport.Change) bool { return !options.only(change.Path) })
	}
	if options.asJSON {
		err = a.printJSON(append([]teleport.Change{}, changes...))
	} else {
		err = a.printChanges(c, changes)
	}
	if err != nil || options.dryRun || len(changes) == 0 {
		return err
	}
	if !options.yes && !options.force {
		if !a.interactive() {
			return errors.New("there is no terminal to ask on: pass -y to copy these files")
		} else if yes, err := a.confirm(ctx, "Copy these files here?"); !yes {
			return err
		}
	}

	chosen, left, err := a.chooseDownloads(ctx, changes, options.force)
	if err != nil {
		return err
	}
	if err := teleport.Apply(ctx, chosen); err != nil {
		return err
	}
	a.say("Downloaded %s.", text.Count(len(chosen), "file"))
	if len(left) > 0 {
		return fmt.Errorf("left as they are: %s\n--force overwrites files that changed here, and `agentbox apply` merges them", text.Some(left, 10))
	}
	return nil
}

// chooseDownloads asks about each file that has changed here. It names those that stay without the user having said so.
func (a *app) chooseDownloads(ctx context.Context, changes []teleport.Change, force bool) (chosen []teleport.Change, left []string, err error) {
	for _, change := range changes {
		take := change.Blocked == "" && (!change.Conflict || force)
		if !take && change.Blocked == "" && a.interactive() {
			if take, err = a.confirm(ctx, text.Line(change.Path)+" has changed here since the teleport. Replace your version?"); err != nil {
				return nil, nil, err
			}
		} else if !take {
			left = append(left, change.Path)
		}
		if take {
			chosen = append(chosen, change)
		}
	}
	return chosen, left, nil
}
