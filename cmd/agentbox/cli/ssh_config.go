package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func newSSHConfig(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh-config [box]",
		Short: "Print the Host blocks with which ssh, scp, sftp and rsync reach boxes",
		Long: `Prints a block of SSH config for a box, or for each of this project's. A box's host is NAME.agentbox.
It changes no file.`,
		Example: `  agentbox ssh-config > /tmp/boxes
  scp -F /tmp/boxes notes.md fix-login.agentbox:/workspace/
  rsync -a -e 'ssh -F /tmp/boxes' fix-login.agentbox:/workspace/dist/ dist/`,
	}
	global := cmd.Flags().BoolP("global", "g", false, "print the boxes of all projects")
	return onReference(con, cmd, func(_ context.Context, reference string) error {
		config, err := con.app.SSH.Config(con, reference, *global)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(con.out, config)
		return err
	})
}
