package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/text"
)

type pruneOptions struct {
	dryRun, yes, saved bool
	days               uint16
}

func newPrune(con *console) *cobra.Command {
	var options pruneOptions
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "List and remove what no box needs any more",
		Long: `List and remove unfinished boxes, machines that have no record, unused caches, and this project's
refs of boxes that are gone. Saved boxes, and what undo needs, stay unless you pass --saved.`,
		Example: `  agentbox prune --dry-run
  agentbox prune --saved --older-than 7`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "only list it")
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.saved, "saved", false, "also remove this project's old saved boxes and undo data")
	cmd.Flags().Uint16Var(&options.days, "older-than", 30, "how many `days` make saved work old")
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error { return con.prune(ctx, options, *asJSON) })
	return cmd
}

func (con *console) prune(ctx context.Context, options pruneOptions, asJSON bool) error {
	var savedBefore time.Time
	if options.saved {
		savedBefore = time.Now().AddDate(0, 0, -int(options.days))
	}
	orphans, err := con.host.Orphans(ctx, workingDir(), savedBefore)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, orphan := range orphans {
		rows = append(rows, []string{orphan.Kind, orphan.Name, orphan.Detail})
	}
	if asJSON {
		err = con.printJSON(append([]box.Orphan{}, orphans...))
	} else {
		err = con.printTable(rows)
	}
	switch {
	case err != nil:
		return err
	case len(orphans) == 0:
		con.say("Nothing to prune.")
		return nil
	case options.dryRun:
		return nil
	case !options.yes && !con.interactive():
		return errors.New("there is no terminal to ask on: pass -y to remove these")
	case !options.yes:
		if yes, err := con.confirm(ctx, "Remove these?"); !yes {
			return err
		}
	}
	for _, orphan := range orphans {
		if removeErr := orphan.Remove(ctx); removeErr != nil {
			err = errors.Join(err, fmt.Errorf("remove %s: %w", orphan.Name, removeErr))
		}
	}
	if err == nil {
		con.say("Removed %s.", text.Count(len(orphans), "item"))
	}
	return err
}
