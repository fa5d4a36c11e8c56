package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/box/sshconfig"
)

func newSSH(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [box] [-- ssh options and command]",
		Short: "Connect to a box with OpenSSH",
		Long: `Runs your ssh against a box. It needs no key and no open port, and leaves your SSH config unread,
so nothing that you forward to other hosts reaches the box.`,
		Example: `  agentbox ssh
  agentbox ssh fix-login -- uptime
  agentbox ssh -- -N -D 1080`,
		Args: beforeDash(1),
	}
	stdio := cmd.Flags().Bool("stdio", false, "be ssh's ProxyCommand: join standard input and output to the box")
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		if *stdio {
			return c.JoinSSH(ctx, con.in, con.out)
		}
		options, err := con.app.SSH.Options(c.Box)
		if err != nil {
			return err
		}
		_, args := splitAtDash(cmd, cmd.Flags().Args())
		return execSSH(sshconfig.Host(c.Box), options, args)
	})
}

// execSSH replaces this process, so that the terminal, signals and the exit code are ssh's own.
func execSSH(host string, options, args []string) error {
	program, err := exec.LookPath("ssh")
	if err != nil {
		return fmt.Errorf("find OpenSSH: %w\nInstall it, or use `agentbox shell`", err)
	}
	argv := []string{"ssh", "-F", os.DevNull}
	for _, option := range options {
		argv = append(argv, "-o", option)
	}
	// ssh still reads options after the host.
	argv = append(append(argv, host), args...)
	return fmt.Errorf("run %s: %w", program, syscall.Exec(program, argv, os.Environ()))
}
