package cli

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/link"
)

// editors are the commands of those that open a folder by Remote-SSH, the preferred one first.
var editors = []string{"code", "cursor", "code-insiders"}

func newCode(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "code [box]",
		Short: "Open a box in VS Code or Cursor",
		Long: `Opens /workspace by Remote-SSH. The editor finds boxes through one Include line in ~/.ssh/config,
which is added only with your consent.

Remote-SSH trusts the machine that it connects to: a hostile box can use it to run code on this one.`,
		Example: `  agentbox code
  agentbox code fix-login --editor cursor`,
	}
	choice := cmd.Flags().String("editor", "", "the editor's command (default: the first installed of "+strings.Join(editors, ", ")+")")
	allowed := cmd.Flags().Bool("edit-ssh-config", false, "add the Include line to ~/.ssh/config without asking")
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		editor, err := findEditor(*choice)
		if err != nil {
			return err
		}
		if err := con.includeBoxesInSSH(ctx, *allowed); err != nil {
			return err
		}
		con.say("Opening %s in %s", c.Box.Name, editor)
		launch := exec.CommandContext(ctx, editor, "--folder-uri", "vscode-remote://ssh-remote+"+box.SSHHost(c.Box)+link.Workspace)
		launch.Stdout = con.err
		launch.Stderr = con.err
		if err := launch.Run(); err != nil {
			return fmt.Errorf("run %s: %w\nIn the editor, connect by Remote-SSH to %s", editor, err, box.SSHHost(c.Box))
		}
		return nil
	})
}

func findEditor(choice string) (string, error) {
	candidates := editors
	if choice != "" {
		candidates = []string{choice}
	}
	if i := slices.IndexFunc(candidates, installed); i >= 0 {
		return candidates[i], nil
	}
	return "", fmt.Errorf("found no editor on the PATH, looking for %s\nInstall its shell command from the editor's command palette, or name it with --editor", strings.Join(candidates, ", "))
}

// includeBoxesInSSH makes plain ssh know every box. It changes the user's file only with their consent.
func (con *console) includeBoxesInSSH(ctx context.Context, allowed bool) error {
	include, err := con.host.PublishSSHConfig()
	if err != nil {
		return err
	}
	if present, err := include.Present(); present || err != nil {
		return err
	}
	if !allowed && con.interactive() {
		con.say("The editor finds boxes through this line at the top of %s:\n  %s", include.Config, include.Line)
		con.say("Remote-SSH trusts the box: a hostile one can use the editor to run code on this machine.")
		if allowed, err = con.confirm(ctx, "Add the line?"); err != nil {
			return err
		}
	}
	if !allowed {
		return fmt.Errorf("the editor needs this line at the top of %s:\n  %s\nAdd it yourself, or run again with --edit-ssh-config", include.Config, include.Line)
	}
	if err := include.Add(); err != nil {
		return err
	}
	con.say("Added an Include line to %s", include.Config)
	return nil
}
