package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/internal/network"
	"agentbox/schema"
	"agentbox/teleport"
)

// unattendedOptions are the flags that run and ralph share.
type unattendedOptions struct {
	create       createOptions
	launch       launchOptions
	agent        string
	allowNetwork bool
}

func (o *unattendedOptions) register(cmd *cobra.Command) {
	agentFlag(cmd, &o.agent)
	o.create.register(cmd)
	o.launch.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.allowNetwork, "allow-network", false, "use the restricted network even if agentbox.yaml says none")
	flags.Lookup("network").Usage = "what the box may reach: restricted to package registries (the default), none, open or lan"
	cobra.CheckErr(flags.MarkHidden("no-dangerously-skip-permissions"))
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "project" {
			return "workspace"
		}
		return pflag.NormalizedName(name)
	})
}

// readLoopKeys fills in what the flags leave open from the keys of swamp-dev/agentbox, and returns the project's folder.
func (a *console) readLoopKeys(ctx context.Context, o *unattendedOptions) (root string, _ schema.Ralph, err error) {
	if o.launch.KeepPermissions {
		return "", schema.Ralph{}, usagef("no one answers an unattended agent, so it cannot keep its permission prompts\nUse -i for a task that asks you")
	}
	project, err := teleport.Locate(ctx, o.create.dir)
	if err != nil {
		return "", schema.Ralph{}, err
	}
	keys, err := schema.LoadLoop(project.Root)
	if err != nil {
		return "", schema.Ralph{}, err
	}
	if keys.Docker.Network == string(network.None) && !o.allowNetwork {
		o.create.network.mode = cmp.Or(o.create.network.mode, keys.Docker.Network)
	}
	o.create.Suggested.MemoryMiB = keys.Docker.Resources.MemoryMiB
	o.create.Suggested.CPUs, _ = strconv.ParseFloat(keys.Docker.Resources.CPUs, 64) // It is a number, or empty.
	o.create.Unattended = true
	o.launch.headless = true
	return project.Root, keys.Ralph, a.chooseWorker(ctx, &o.launch, project.Root, cmp.Or(o.agent, keys.Agent.Name))
}
