package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/provider"
	"agentbox/schema"
	"agentbox/teleport"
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
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		if err := checkProvider(name); err != nil {
			return err
		}
		name = cmp.Or(name, box.DefaultProvider)
		p, err := con.host.OpenProvider(ctx, name, "")
		if err != nil {
			return err
		}
		if err := box.CheckSize(name, p, options.Size, options.Location); err != nil {
			return err
		} else if p.Traits().Rented {
			project, _ := teleport.Locate(ctx, ".") // Outside a project, the global settings apply.
			settings, err := schema.LoadSettings(con.host.Store.Path(), project.Root, nil)
			if err != nil {
				return err
			}
			size, location := settings.Rental(name)
			options.Size = cmp.Or(options.Size, size)
			options.Location = cmp.Or(options.Location, location)
		}
		if preparer, ok := p.(provider.Preparer); ok {
			err = preparer.Prepare(ctx, options)
		} else if options.Engine {
			err = fmt.Errorf("--docker is %w by the %s provider: leave it out, or pass --provider docker", provider.ErrUnsupported, name)
		} else if _, err = p.Check(ctx); err == nil && p.Traits().Rented {
			con.say("The %s provider has nothing to prepare.", name)
		}
		if err == nil {
			con.say("The %s provider is ready.", name)
		}
		return err
	})
	return cmd
}
