package box

import (
	"context"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
)

func TestAwaitTurnWaitsForTheTurnThatAnAnswerStarts(t *testing.T) {
	for name, c := range map[string]struct {
		inGuest guestapi.Turn
		open    bool
		// last is the serial of the turn that ends the wait.
		last int64
	}{
		"no question":   {inGuest: guestapi.Turn{Serial: 1, State: guestapi.Finished}, last: 1},
		"open question": {inGuest: guestapi.Turn{Serial: 1, State: guestapi.Finished}, open: true, last: 3},
		"just answered": {inGuest: guestapi.Turn{Serial: 2, State: guestapi.Working}, last: 3},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			first := guestapi.Turn{Serial: 1, State: guestapi.Finished}
			next := guestapi.Turn{Serial: 3, State: guestapi.Finished}
			box := store.Box{State: store.Running}
			box.Turn.Turn = first
			box = f.add(box, provider.Running)

			var last int64
			inGuest := make(chan guestapi.Turn, 2)
			inGuest <- c.inGuest
			inGuest <- next
			open := make(chan bool, 2)
			open <- c.open
			open <- false
			ops := link.Ops{}
			guestapi.CurrentTurn.Handle(ops, func(context.Context, link.None) (guestapi.Turn, error) { return <-inGuest, nil })
			guestapi.OpenQuestion.Handle(ops, func(ctx context.Context, _ link.None) (bool, error) {
				_, err := f.host.Store.Update(ctx, box.ID, func(b *store.Box) { b.Turn.Turn = next })
				return <-open, err
			})
			f.serveRelay(ops)

			want.OK(t, AwaitTurn(t.Context(), f.host, box.ID, 0, func(turn guestapi.Turn) bool {
				last = turn.Serial
				return turn.State == guestapi.Finished
			}))
			want.Equal(t, last, c.last)
		})
	}
}
