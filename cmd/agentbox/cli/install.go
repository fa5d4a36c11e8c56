package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box/doctor"
)

func newInstall(con *console) *cobra.Command {
	var options app.InstallOptions
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Check this machine, pick a provider, and install the agents' skill",
		Example: "  agentbox install --skills-only",
		Args:    cobra.NoArgs,
	}
	providerFlag(cmd, &options.Provider)
	cmd.Flags().BoolVar(&options.SkillsOnly, "skills-only", false, "only install the agents' skill")
	cmd.Flags().BoolVar(&options.MCP, "mcp", false, "let the agents delegate to boxes, without asking")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "accept the defaults, and ask nothing")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		return con.app.Installation.Install(ctx, con, options, func(findings []doctor.Finding) error { return printFindings(con, findings) })
	})
}
