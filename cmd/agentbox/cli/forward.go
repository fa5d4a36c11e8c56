package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

// maxForwardIndex is the highest first argument that is read as a box's index and not as a port, if ports follow it.
const maxForwardIndex = 20

func newForward(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forward [box] PORT|HOSTPORT:BOXPORT...",
		Short: "Forward TCP ports between this machine and a box",
		Long: `Makes ports of a box reachable on this machine until Ctrl+C, or with --reverse the other way round.
Both ends are on loopback, and the host's port always comes first.`,
		Example: `  agentbox forward 5432
  agentbox forward fix-login 8080:3000 9229
  agentbox forward --reverse 11434`,
		Args: cobra.MinimumNArgs(1),
	}
	var forwarding box.Forwarding
	cmd.Flags().BoolVarP(&forwarding.Reverse, "reverse", "R", false, "let the box reach ports of this machine")
	return onArgs(con, cmd, func(ctx context.Context, args []string) (err error) {
		reference, ports := splitForwardArgs(args)
		if forwarding.Pairs, err = parsePortPairs(ports); err != nil {
			return err
		}
		return inNamedBox(ctx, con, reference, func(ctx context.Context, c *box.Connection) error {
			forwarding.Ready = func() { printForwards(con, c.Box.Name, forwarding) }
			return c.Forward(ctx, forwarding)
		})
	})
}

func splitForwardArgs(args []string) (reference string, ports []string) {
	number, notANumber := strconv.Atoi(args[0])
	isName := notANumber != nil && !strings.Contains(args[0], ":")
	isIndex := len(args) > 1 && number >= 1 && number <= maxForwardIndex
	if isName || isIndex {
		return args[0], args[1:]
	}
	return "", args
}

func parsePortPairs(words []string) (pairs []box.PortPair, err error) {
	if len(words) == 0 || len(words) > box.MaxForwards {
		return nil, app.Invalidf("name from 1 to %d ports, each as PORT or HOSTPORT:BOXPORT", box.MaxForwards)
	}
	for _, word := range words {
		pair, err := box.ParsePortPair(word)
		if err != nil {
			return nil, app.InputError{Err: err}
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

func printForwards(con *console, name string, forwarding box.Forwarding) {
	for _, pair := range forwarding.Pairs {
		if forwarding.Reverse {
			con.print("localhost:%d in %s -> localhost:%d here", pair.Box, name, pair.Host)
		} else {
			con.print("localhost:%d here -> localhost:%d in %s", pair.Host, pair.Box, name)
		}
	}
	con.say("Forwarding until Ctrl+C")
}
