package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
)

const unaskedNotice = "%s could not be asked, so something may be left there, and billing: %v"

// timeouts bound the waits for a provider.
type timeouts struct {
	// probe is for a question, landing for a box's last commits, and machine for starting or removing one.
	probe, landing, machine time.Duration
	// inFlight is how long the provider may go on with a request whose sender has gone.
	inFlight time.Duration
}

func isDistant(p provider.Provider) bool { return p.Traits().Rented || p.Traits().Remote }

func patience(p provider.Provider) timeouts {
	if isDistant(p) {
		return timeouts{probe: 20 * time.Second, landing: time.Minute, machine: 15 * time.Minute, inFlight: 3 * time.Second}
	}
	return timeouts{probe: 3 * time.Second, landing: 10 * time.Second, machine: time.Minute, inFlight: time.Second}
}

// Rents reports whether the named provider's machines are rented.
func (h *Host) Rents(ctx context.Context, name string) bool {
	if len(variables[name]) == 0 {
		return false
	}
	p, err := h.OpenProvider(ctx, name, "")
	return err == nil && p.Traits().Rented
}

// lacksLogin reports whether a provider needs a login and has none. It contacts nothing.
func lacksLogin(p provider.Provider) bool {
	account, ok := p.(provider.Account)
	if !ok {
		return false
	}
	_, err := account.LoginSource()
	return errors.Is(err, provider.ErrUnavailable)
}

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
	c.box.Size = c.Machine.Size
	c.box.Location = c.Machine.Location
	return nil
}

// AdoptLogin has the relay give up the variables that it was handed for each of a provider's boxes that
// this process can reach, since those would outrank a login that has just been stored.
func (h *Host) AdoptLogin(ctx context.Context, name string) error {
	boxes, _ := h.Store.List() // A record that cannot be read is for `ls` to name.
	var err error
	for _, box := range boxes {
		if box.Provider == name && h.probe(ctx, box) != Unreachable {
			err = errors.Join(err, h.Relay.Login(ctx, box.ID))
		}
	}
	return err
}

// Unlisted finds what the clouds hold of this installation's besides its boxes and checkpoints.
func (h *Host) Unlisted(ctx context.Context) []Orphan {
	found := make([][]Orphan, len(variables))
	var asking sync.WaitGroup
	for i, name := range Clouds() {
		p, err := h.OpenProvider(ctx, name, "")
		if err != nil || lacksLogin(p) {
			continue
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience(p).probe)
			defer cancel()
			if found[i], err = h.strays(ctx, name, p); err != nil {
				h.Notice(unaskedNotice, name, err)
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(slices.Concat(found...), func(o Orphan) bool { return o.Kind == "cache" })
}
