package providers

import (
	"errors"
	"fmt"
	"time"

	"agentbox/provider"
)

// Timeouts bound the waits for a provider.
type Timeouts struct {
	// Probe is for asking a machine's state.
	Probe time.Duration
	// Landing is for landing a box's commits before it is paused or stopped.
	Landing time.Duration
	// Machine is for starting or removing a machine.
	Machine time.Duration
	// InFlight is how long the provider may go on with a request after its sender has gone.
	InFlight time.Duration
}

// TimeoutsFor returns longer timeouts for a remote provider.
func TimeoutsFor(p provider.Provider) Timeouts {
	if IsRemote(p) {
		return Timeouts{Probe: 20 * time.Second, Landing: time.Minute, Machine: 15 * time.Minute, InFlight: 3 * time.Second}
	}
	return Timeouts{Probe: 3 * time.Second, Landing: 10 * time.Second, Machine: time.Minute, InFlight: time.Second}
}

// IsRemote reports whether the provider's machines are across a network, rented or not.
func IsRemote(p provider.Provider) bool { return p.Traits().Rented || p.Traits().Remote }

// LacksLogin reports whether a provider needs a login and has none. It contacts nothing.
func LacksLogin(p provider.Provider) bool {
	account, ok := p.(provider.Account)
	if !ok {
		return false
	}
	_, err := account.LoginSource()
	return errors.Is(err, provider.ErrUnavailable)
}

// CheckSize refuses a size or a location at a provider that rents no machines.
func CheckSize(name string, p provider.Provider, size, location string) error {
	chosen := size != "" || location != ""
	if chosen && !p.Traits().Rented {
		return fmt.Errorf("--size and --location are %w by the %s provider, which rents no machines: "+
			"leave them out, or choose a cloud with --provider", provider.ErrUnsupported, name)
	}
	return nil
}
