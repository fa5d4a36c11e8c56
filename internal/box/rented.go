package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
)

// timeouts bound the waits for a provider.
type timeouts struct {
	// probe is for a question, landing for a box's last commits, and machine for starting or removing one.
	probe, landing, machine time.Duration
}

func patience(p provider.Provider) timeouts {
	if p.Traits().Rented {
		return timeouts{probe: 20 * time.Second, landing: time.Minute, machine: 15 * time.Minute}
	}
	return timeouts{probe: 3 * time.Second, landing: 10 * time.Second, machine: time.Minute}
}

// Rents reports whether the named provider's machines are rented.
func (h *Host) Rents(ctx context.Context, name string) bool {
	if len(variables[name]) == 0 {
		return false
	}
	p, err := h.OpenProvider(ctx, name, "")
	return err == nil && p.Traits().Rented
}

// checkLogin fails for a provider that needs a login and has none. It contacts nothing.
func checkLogin(p provider.Provider) (err error) {
	if account, ok := p.(provider.Account); ok {
		_, err = account.LoginSource()
	}
	return err
}

func lacksLogin(p provider.Provider) bool { return errors.Is(checkLogin(p), provider.ErrUnavailable) }

// CheckSize refuses a size or a location where machines have none.
func CheckSize(name string, p provider.Provider, size, location string) error {
	if size+location != "" && !p.Traits().Rented {
		return fmt.Errorf("--size and --location are %w by the %s provider, which rents no machines: leave them out, or choose a cloud with --provider", provider.ErrUnsupported, name)
	}
	return nil
}

// chooseSize takes what the flags leave open from the checkpoint, and then from the settings.
func (c *creation) chooseSize(checkpoint store.Checkpoint) error {
	if !c.provider.Traits().Rented {
		return CheckSize(c.box.Provider, c.provider, c.Machine.Size, c.Machine.Location)
	}
	size, location := c.Project.Settings.Rental(c.box.Provider)
	c.Machine.Size = cmp.Or(c.Machine.Size, checkpoint.Size, c.Suggested.Size, size)
	c.Machine.Location = cmp.Or(c.Machine.Location, checkpoint.Location, location)
	c.box.Size, c.box.Location = c.Machine.Size, c.Machine.Location
	return checkLogin(c.provider)
}
