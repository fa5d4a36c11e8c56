package box

import (
	"context"
	"errors"

	"agentbox/internal/store"
)

// AdoptLogin has the relay use a newly stored login for each of a provider's boxes that this process can reach.
// Otherwise the variables that the relay holds for those boxes would take precedence.
func AdoptLogin(ctx context.Context, h *Host, name string) error {
	boxes, _ := h.Store.List() // `ls` reports unreadable records.
	var err error
	for _, box := range boxes {
		if box.Provider == name && h.Providers.Probe(ctx, box) != store.Unreachable {
			err = errors.Join(err, h.Relay.Login(ctx, box.ID))
		}
	}
	return err
}
