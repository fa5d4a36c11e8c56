package app

import (
	"context"
	"errors"
	"time"

	"agentbox/app/box"
	"agentbox/relay"
)

// Relay shows and stops the background process that holds the user's keys.
type Relay struct{ host *box.Host }

// RelayStatus describes the relay. Its JSON keys must not change.
type RelayStatus struct {
	// State is running or stopped.
	State      string    `json:"state"`
	PID        int       `json:"pid"`
	Goroutines int       `json:"goroutines"`
	Linked     []string  `json:"linked"`
	Socket     string    `json:"socket"`
	Log        string    `json:"log"`
	Started    time.Time `json:"-"`
}

// Status does not start the relay.
func (r Relay) Status(ctx context.Context) (RelayStatus, error) {
	found, err := r.host.Relay.Status(ctx)
	status := RelayStatus{
		State: "running", PID: found.PID, Goroutines: found.Goroutines, Started: found.Started,
		Linked: append([]string{}, found.Linked...), Socket: r.host.Relay.Socket, Log: r.host.Store.RelayLog(),
	}
	if errors.Is(err, relay.ErrNotRunning) {
		status.State = "stopped"
		return status, nil
	}
	return status, err
}

// Stop ends the relay. Boxes keep running.
func (r Relay) Stop(ctx context.Context) (Result, error) {
	err := r.host.Relay.Stop(ctx)
	if errors.Is(err, relay.ErrNotRunning) {
		return resultf("The relay was not running."), nil
	}
	return resultf("Stopped the relay."), err
}
