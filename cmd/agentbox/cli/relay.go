package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/app/daemon"
	"agentbox/relay"
)

// relayView is what relay status --json prints. Its keys are a promise.
type relayView struct {
	State      string   `json:"state"`
	PID        int      `json:"pid"`
	Goroutines int      `json:"goroutines"`
	Linked     []string `json:"linked"`
	Socket     string   `json:"socket"`
	Log        string   `json:"log"`
}

func newRelay(con *console) *cobra.Command {
	status := &cobra.Command{Use: "status", Short: "Show the relay", Example: "  agentbox relay status --json", Args: cobra.NoArgs}
	asJSON := jsonFlag(status)
	status.RunE = runE(con, func(ctx context.Context, _ []string) error { return con.relayStatus(ctx, *asJSON) })

	stop := &cobra.Command{
		Use:     "stop",
		Short:   "Stop the relay; boxes run on, without git remotes or a model until your next command",
		Example: "  agentbox relay stop",
		Args:    cobra.NoArgs,
		RunE: runE(con, func(ctx context.Context, _ []string) error {
			err := con.host.Relay.Stop(ctx)
			if errors.Is(err, relay.ErrNotRunning) {
				con.say("The relay was not running.")
				return nil
			} else if err == nil {
				con.say("Stopped the relay.")
			}
			return err
		}),
	}
	keep := &cobra.Command{Use: "keep", Hidden: true, RunE: runE(con, func(ctx context.Context, _ []string) error {
		return daemon.Keep(ctx, con.host.Store)
	})}
	serve := &cobra.Command{Use: "serve", Hidden: true, RunE: runE(con, func(ctx context.Context, _ []string) error {
		return daemon.Serve(ctx, con.host)
	})}
	return parent("relay", "Show or stop the background process that holds your keys", status, stop, keep, serve)
}

func (con *console) relayStatus(ctx context.Context, asJSON bool) error {
	status, err := con.host.Relay.Status(ctx)
	if err != nil && !errors.Is(err, relay.ErrNotRunning) {
		return err
	}
	view := relayView{State: "running", PID: status.PID, Goroutines: status.Goroutines, Linked: append([]string{}, status.Linked...), Socket: con.host.Relay.Socket, Log: con.host.Store.RelayLog()}
	if err != nil {
		view.State = "stopped"
	}
	switch {
	case asJSON:
		return con.printJSON(view)
	case err != nil:
		return con.printTable([][]string{{"Relay", "not running; it starts when a box needs it"}, {"Log", view.Log}})
	}
	return con.printTable([][]string{
		{"Relay", "running for " + age(status.Started) + ", as process " + strconv.Itoa(status.PID)},
		{"Linked boxes", strconv.Itoa(len(status.Linked))},
		{"Log", view.Log},
	})
}
