package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/network"
	"agentbox/internal/store"
)

func newNetwork(con *console) *cobra.Command {
	cmd := parent("network", "Let a box reach more, or see what it has tried to reach", newNetworkAllow(con), newNetworkLog(con))
	cmd.Example = "  agentbox network log\n  agentbox network allow api.example.com"
	return cmd
}

func newNetworkAllow(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "allow [box] ENDPOINT...",
		Short: "Let a box reach these endpoints, at once",
		Long:  "Let a box reach these endpoints, at once. Each is HOST[:PORT]; without a port it stands for 80 and 443.",
		Example: `  agentbox network allow api.example.com
  agentbox network allow fix-login '*.example.com' 10.0.0.5:5432`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeBoxes,
		RunE: runE(con, func(ctx context.Context, args []string) error {
			b, args, err := con.leadingBox(args)
			if err != nil {
				return err
			} else if len(args) == 0 {
				return usagef("name an endpoint for box %s to reach, such as example.com:443", b.Name)
			}
			endpoints, err := network.ParseEndpoints(args)
			if err != nil {
				return usageError{error: err}
			}
			if err := con.host.AllowEndpoints(ctx, b, endpoints); err != nil {
				return err
			}
			con.say("Box %s may now reach %s.", b.Name, listEndpoints(endpoints))
			return nil
		}),
	}
}

// leadingBox takes a bare word for a box even if there is none, so that a mistyped name allows nothing to another.
func (con *console) leadingBox(args []string) (store.Box, []string, error) {
	b, err := con.app.Find(args[0])
	if err == nil || !strings.ContainsAny(args[0], ".:*") && args[0] != "localhost" {
		return b, args[1:], err
	}
	b, err = con.app.Find("")
	return b, args, err
}

func newNetworkLog(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "log [box]",
		Short:             "Show the connections that a box was allowed and refused",
		Example:           "  agentbox network log fix-login --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBoxes,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(_ context.Context, args []string) error {
		reference := strings.Join(args, "")
		if b, err := con.app.Find(reference); err != nil && reference == "" {
			return err
		} else if err == nil {
			reference = b.ID
			if !b.Proxied() {
				con.say("Box %s has a route of its own, so only the connections that it sends to the proxy are logged.", b.Name)
			}
		}
		events, err := con.events(reference, []store.Log{store.Traffic})
		if err != nil {
			return err
		}
		return con.printEvents(slices.DeleteFunc(events, func(e store.Event) bool { return e.Kind != "network" }), *asJSON)
	})
	return cmd
}

// networkOptions are the flags that say what a new box may reach.
type networkOptions struct {
	mode      string
	endpoints []string
}

func (o *networkOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.mode, "network", "", "what the box may reach: open (the public internet, the default), lan (private addresses too), restricted to package registries, or none")
	cmd.Flags().StringArrayVar(&o.endpoints, "allow-endpoint", nil, "let the box also reach this `host[:port]`; may be repeated")
	complete(cmd, "network", network.Modes()...)
}

func (o *networkOptions) policy() (network.Policy, error) {
	if o.mode != "" && !slices.Contains(network.Modes(), o.mode) {
		return network.Policy{}, usagef("--network is lan, open, restricted or none, not %q", o.mode)
	}
	endpoints, err := network.ParseEndpoints(o.endpoints)
	if err != nil {
		return network.Policy{}, usagef("--allow-endpoint: %w", err)
	}
	return network.Policy{Mode: network.Mode(o.mode), Endpoints: endpoints}, nil
}

// networkView is the network's part of status --json.
type networkView struct {
	Network   network.Mode       `json:"network"`
	Endpoints []network.Endpoint `json:"endpoints"`
	// Proxied is set when the box has no route of its own.
	Proxied bool `json:"proxied"`
}

func describeNetwork(b store.Box) networkView {
	return networkView{Network: cmp.Or(b.Network.Mode, network.Open), Endpoints: append([]network.Endpoint{}, b.Network.Endpoints...), Proxied: b.Proxied()}
}

func (v networkView) row() []string {
	line := string(v.Network)
	if len(v.Endpoints) > 0 {
		line += ", plus " + listEndpoints(v.Endpoints)
	}
	if v.Proxied && (network.Policy{Mode: v.Network}).IsOpen() {
		line += ", through the proxy"
	}
	return []string{"Network", line}
}

func listEndpoints(endpoints []network.Endpoint) string {
	return strings.Join(network.Strings(endpoints), ", ")
}
