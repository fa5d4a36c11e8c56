package box

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
)

const unaskedNotice = "%s could not be asked, so something may be left there, and billing: %v"

// chooseSize takes what the flags leave open from the checkpoint, and then from the settings.
func (c *creation) chooseSize(checkpoint store.Checkpoint) error {
	if !c.provider.Traits().Rented {
		return providers.CheckSize(c.box.Provider, c.provider, c.Machine.Size, c.Machine.Location)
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
func AdoptLogin(ctx context.Context, h *Host, name string) error {
	boxes, _ := h.Store.List() // A record that cannot be read is for `ls` to name.
	var err error
	for _, box := range boxes {
		if box.Provider == name && h.Providers.Probe(ctx, box) != store.Unreachable {
			err = errors.Join(err, h.Relay.Login(ctx, box.ID))
		}
	}
	return err
}

// Unlisted finds what the clouds hold of this installation's besides its boxes and checkpoints.
func (pr Pruner) Unlisted(ctx context.Context) []Orphan {
	found := make([][]Orphan, len(providers.Clouds()))
	var asking sync.WaitGroup
	for i, name := range providers.Clouds() {
		p, err := pr.host.Providers.Open(ctx, name, "")
		if err != nil || providers.LacksLogin(p) {
			continue
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, providers.TimeoutsFor(p).Probe)
			defer cancel()
			if found[i], err = pr.strays(ctx, name, p); err != nil {
				pr.host.Notice(unaskedNotice, name, err)
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(slices.Concat(found...), func(o Orphan) bool { return o.Kind == "cache" })
}
