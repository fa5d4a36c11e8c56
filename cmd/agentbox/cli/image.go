package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func newImage(con *console) *cobra.Command {
	return parent("image", "Show the default image's Dockerfile, to build it for a registry", "  agentbox image dockerfile", &cobra.Command{
		Use:     "dockerfile",
		Short:   "Print the default image's Dockerfile",
		Example: "  agentbox image dockerfile | docker build -t registry.example.com/agentbox -",
		Args:    cobra.NoArgs,
		RunE: runE(con, func(context.Context, []string) error {
			_, err := con.out.WriteString(con.app.Providers.Dockerfile())
			return err
		}),
	})
}
