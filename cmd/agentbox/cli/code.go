package cli

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/box/sshconfig"
	"agentbox/internal/link"
)

// editors are the commands that can open a folder by Remote-SSH, in order of preference.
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
		if err := con.app.SSH.Include(ctx, con, *allowed); err != nil {
			return err
		}
		con.say("Opening %s in %s", c.Box.Name, editor)
		launch := exec.CommandContext(ctx, editor, "--folder-uri", "vscode-remote://ssh-remote+"+sshconfig.Host(c.Box)+link.Workspace)
		launch.Stdout = con.err
		launch.Stderr = con.err
		if err := launch.Run(); err != nil {
			return fmt.Errorf("run %s: %w\nIn the editor, connect by Remote-SSH to %s", editor, err, sshconfig.Host(c.Box))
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
	return "", fmt.Errorf("found no editor on the PATH, looking for %s\n"+
		"Install its shell command from the editor's command palette, or name it with --editor", strings.Join(candidates, ", "))
}
