package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/fleet"
	"agentbox/internal/store"
)

const stateNames = "queued, idle, working, needs-you, done or failed"

func newAgentState(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "state [box]", Short: "Print " + stateNames, Example: "  agentbox agent state fix-login --json"}
	asJSON := jsonFlag(cmd)
	return app.onBox(cmd, func(ctx context.Context, b store.Box) error {
		return app.awaitState(ctx, b, fleet.States, *asJSON)
	})
}

func newAgentWaitFor(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait-for [STATE,...] [box]",
		Short: "Wait until an agent is in one of these states, and print it",
		Long: "Wait until an agent is " + stateNames + `, and print which. With no state, wait until it
stops working. It exits with 1 if the agent stops in another state, from which only you could move it.`,
		Example: `  agentbox agent wait-for done fix-login --timeout 20m
  agentbox agent wait-for done,needs-you`,
		Args: cobra.MaximumNArgs(2), ValidArgsFunction: completeBoxes,
	}
	limit, asJSON := withTimeout(cmd), jsonFlag(cmd)
	cmd.RunE = app.run(func(ctx context.Context, args []string) error {
		ctx, cancel := limit(ctx)
		defer cancel()
		states, reference := []fleet.State{fleet.NeedsYou, fleet.Done, fleet.Failed}, args
		for i, arg := range args {
			if named := parseStates(arg); named != nil {
				states, reference = named, slices.Delete(args, i, i+1)
				break
			}
		}
		if len(reference) > 1 {
			return usagef("a state is %s, and neither %q nor %q is", stateNames, args[0], args[1])
		}
		b, err := app.find(strings.Join(reference, ""))
		if err != nil {
			return err
		}
		return app.awaitState(ctx, b, states, *asJSON)
	})
	return cmd
}

func parseStates(list string) (states []fleet.State) {
	for name := range strings.SplitSeq(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(list)), ",") {
		if states = append(states, fleet.State(name)); !slices.Contains(fleet.States, fleet.State(name)) {
			return nil
		}
	}
	return states
}

func (a *app) awaitState(ctx context.Context, b store.Box, states []fleet.State, asJSON bool) error {
	// One who waits for work to begin may be about to send it.
	patient := slices.Contains(states, fleet.Working) || slices.Contains(states, fleet.Queued)
	r, err := a.fleet().Await(ctx, b, func(r fleet.Report) bool {
		return slices.Contains(states, r.State) || !patient && r.Settled() && r.State != fleet.Idle && r.Approval == ""
	})
	switch {
	case err != nil:
		return err
	case asJSON:
		err = a.printJSON(r)
	default:
		a.print("%s", r.State)
	}
	if err == nil && !slices.Contains(states, r.State) {
		err = fmt.Errorf("box %s has stopped in the state %s: %s", r.Name, r.State, r.Summary())
	}
	return err
}
