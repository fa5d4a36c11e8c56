package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/provider"
)

func newPrepare(con *console) *cobra.Command {
	var name string
	var options provider.PrepareOptions
	cmd := &cobra.Command{
		Use:     "prepare",
		Short:   "Build the default image now, rather than at the first create",
		Example: "  agentbox prepare --build-network host\n  agentbox prepare --docker",
		Args:    cobra.NoArgs,
	}
	providerFlag(cmd, &name)
	sizeFlags(cmd, &options.Size, &options.Location)
	cmd.Flags().StringVar(&options.BuildNetwork, "build-network", "", "Docker `network` to build in")
	cmd.Flags().BoolVar(&options.Force, "force", false, "build it again")
	cmd.Flags().BoolVar(&options.Engine, "docker", false, "also build the image for boxes with a Docker engine of their own")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		return con.sayResult(con.app.Providers.Prepare(ctx, con, name, options))
	})
}
