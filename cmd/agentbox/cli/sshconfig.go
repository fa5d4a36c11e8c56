package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/store"
)

func newSSHConfig(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh-config [box]",
		Short: "Print the Host blocks that let ssh, scp, sftp and rsync in",
		Long: `Prints a block of SSH config for a box, or for each of this project's. A box's host is NAME.agentbox.
It changes no file.`,
		Example: `  agentbox ssh-config > /tmp/boxes
  scp -F /tmp/boxes notes.md fix-login.agentbox:/workspace/
  rsync -a -e 'ssh -F /tmp/boxes' fix-login.agentbox:/workspace/dist/ dist/`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBoxes,
	}
	global := cmd.Flags().BoolP("global", "g", false, "print the boxes of all projects")
	cmd.RunE = runE(con, func(_ context.Context, args []string) error {
		boxes, err := con.boxesForSSH(args, *global)
		if err != nil {
			return err
		}
		config, err := con.host.SSHConfig(boxes)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(con.out, config)
		return err
	})
	return cmd
}

func (con *console) boxesForSSH(args []string, global bool) ([]store.Box, error) {
	if len(args) == 1 {
		b, err := con.app.Find(args[0])
		return []store.Box{b}, err
	}
	boxes, err := con.host.Store.List()
	if !global {
		boxes = box.InProject(boxes, workingDir())
	}
	if len(boxes) == 0 {
		return nil, errors.Join(errors.New("there is no box here\nMake one with `agentbox create`, or name one from `agentbox ls -g`"), err)
	} else if err != nil {
		con.say("Some boxes are left out: %v", err)
	}
	return boxes, nil
}
