package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/wizard"
)

func newInit(con *console) *cobra.Command {
	options := createOptions{forceWizard: true}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write agentbox.yaml, so that boxes set themselves up",
		Long: `Draft agentbox.yaml from the project's files, have an agent finish it in a new box, and offer to
bring it here and to take a checkpoint. With -y, only write the draft: that needs no box and no terminal.`,
		Example: `  agentbox init
  agentbox init -y --force`,
		Args: cobra.NoArgs,
	}
	options.register(cmd)
	force := cmd.Flags().Bool("force", false, "replace the agentbox.yaml that is there")
	ralph := cmd.Flags().Bool("ralph", false, "write the starter files of a loop instead")
	cmd.RunE = con.run(func(ctx context.Context, _ []string) error {
		project, err := teleport.Locate(ctx, options.dir)
		if err != nil {
			return err
		} else if *ralph {
			return con.initRalph(project.Root)
		}
		file := filepath.Join(project.Root, schema.FileName)
		if _, err := os.Lstat(file); err == nil && !*force {
			return fmt.Errorf("%s exists already: pass --force to replace it", file)
		}
		if options.yes {
			return con.writeDraft(project.Root, file)
		} else if !con.interactive() {
			return errors.New("there is no terminal for the wizard: pass -y to write its draft")
		}
		options.Checkpoint = cmp.Or(options.Checkpoint, box.NoCheckpoint)
		c, err := con.create(ctx, options)
		if err != nil {
			return err
		}
		return c.Close()
	})
	return cmd
}

func (a *console) writeDraft(project, file string) error {
	draft, err := wizard.Draft(project)
	if err == nil {
		err = renameio.WriteFile(file, draft, 0o666, renameio.WithTempDir(project))
	}
	if err == nil {
		a.say("Wrote %s. It is a guess from the project's files: read it before you commit it.", file)
	}
	return err
}
