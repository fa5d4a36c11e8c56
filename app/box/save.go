package box

import (
	"context"
	"fmt"
	"io"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

// saveAll wakes a box, ends all that runs in it, and saves its work. Then it records the box as saved, and from
// that moment no command reaches the box. If it fails or is killed before, the box can be used as before.
func (l Lifecycle) saveAll(ctx context.Context, box store.Box, p provider.Provider, state provider.State) (omitted []teleport.Omission, err error) {
	c, err := l.wake(ctx, box, p, state)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = c.whileFrozen(ctx, func() error {
		if err := c.Work().Land(ctx); err != nil {
			return err
		}
		// A box without its repository has no such snapshot. Its files are saved all the same.
		snapshotErr := c.Work().KeepResult(ctx)
		_, err := l.host.Lander().WithFetcher(ctx, box.ID, c.Client, func(fetcher *teleport.Fetcher, box store.Box) (err error) {
			_, omitted, err = savedwork.Save(ctx, l.host.Store, fetcher, box, snapshotErr == nil)
			return err
		})
		if err != nil {
			return err
		}
		if _, err := l.setState(ctx, box, store.Saved); err != nil {
			return err
		}
		// Done here, this gives its services no moment to start again. The caller repeats it, and reports a failure.
		_ = l.removeMachine(ctx, box, false)
		_ = c.Close()
		return nil
	})
	return omitted, err
}

// whileFrozen runs steps while no process runs in the box. The result is that of steps, once they have begun.
func (c *Connection) whileFrozen(ctx context.Context, steps func() error) error {
	began := false
	var stepsErr error
	_, err := guestapi.Freeze.Stream(ctx, c.Client, link.None{}, func(stream io.ReadWriteCloser) error {
		if _, err := io.ReadFull(stream, make([]byte, len(guestapi.Frozen))); err != nil {
			return err
		}
		began = true
		stepsErr = steps()
		return nil
	})
	if began {
		return stepsErr
	}
	return fmt.Errorf("end its processes: %w", err)
}

// Forecast is what destroying a box would not save.
type Forecast struct {
	NotSaved []teleport.Omission
	// Unread is set if its machine is gone, so that only the commits that have landed can be saved.
	Unread bool

	// from is the state that the box was woken from.
	from provider.State
}

// ForecastDestroy looks at a box without disturbing what runs in it. It has to wake one that is at rest.
func (l Lifecycle) ForecastDestroy(ctx context.Context, box store.Box) (forecast Forecast, err error) {
	if box.State == store.Creating || box.State == store.Queued || box.State == store.Saved {
		return forecast, nil
	}
	if _, forecast.from, err = l.machineOf(ctx, box); err != nil {
		return forecast, explainUnsaved(box, err)
	}
	if forecast.from == provider.Missing {
		return Forecast{Unread: true}, nil
	}
	c, err := l.host.ConnectToStart(ctx, box)
	if err != nil {
		return forecast, explainUnsaved(box, err)
	}
	defer c.Close()
	// Saving can do more than this look, such as read the files of root.
	if forecast.NotSaved, err = teleport.Omissions(ctx, c.Client, c.Box); err != nil {
		l.host.Notice("The files of box %s could not be listed: %v", box.Name, err)
	}
	return forecast, ctx.Err()
}

// CancelDestroy puts a box that ForecastDestroy has woken back to rest.
func (l Lifecycle) CancelDestroy(ctx context.Context, box store.Box, forecast Forecast) error {
	switch forecast.from {
	case provider.Paused:
		return l.Pause(ctx, box)
	case provider.Stopped:
		return l.Stop(ctx, box)
	}
	return nil
}
