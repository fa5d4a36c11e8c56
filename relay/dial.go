package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"agentbox/internal/build"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
)

func (t *tether) dial(ctx context.Context) (*connection, error) {
	box, err := t.relay.Store.Get(t.id)
	if err != nil {
		return nil, err
	}
	if box.State != provider.Running && box.State != store.Creating {
		return nil, errNotRunning
	}
	p, err := t.relay.Boxes.Provider(ctx, box)
	if err != nil {
		return nil, err
	}
	l, err := openLink(ctx, p, box.ID, box.State == store.Creating)
	if errors.Is(err, errMachineStopped) && p.Traits().Evicts {
		return nil, errEvicted
	} else if err != nil {
		return nil, err
	}
	if guest, err := build.Guest(l.Hello.Arch); err == nil && guest.Hash != l.Hello.Build {
		if err := upgrade(ctx, l, guest); err != nil {
			slog.Warn("upgrade the guest", "box", box.ID, "error", err)
		}
		if l, err = openLink(ctx, p, box.ID, false); err != nil {
			return nil, err
		}
	}
	return newConnection(t.relay, box, l), nil
}

var atRest = map[provider.State]error{provider.Stopped: errMachineStopped, provider.Paused: errMachinePaused, provider.Missing: errNotRunning}

// openLink asks first whether the machine runs, because a frozen one would accept and never answer.
func openLink(ctx context.Context, p provider.Provider, id string, justStarted bool) (*link.Link, error) {
	timeout := dialTimeout
	if p.Traits().Rented {
		timeout = rentedDialTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !justStarted {
		state, err := p.State(ctx, id)
		if err := cmp.Or(err, atRest[state]); err != nil {
			return nil, err
		}
	}
	stream, err := p.Dial(ctx, id)
	if err != nil {
		return nil, err
	}
	return link.Open(ctx, stream)
}

// upgrade replaces the guest with this relay's own build. The link ends with it.
func upgrade(ctx context.Context, l *link.Link, guest provider.Guest) error {
	defer l.Close()
	ctx, cancel := context.WithTimeout(ctx, upgradeTimeout)
	defer cancel()
	program, err := os.Open(guest.Path)
	if err != nil {
		return err
	}
	defer program.Close()
	info, err := program.Stat()
	if err != nil {
		return err
	}
	client, err := l.Client(ctx)
	if err != nil {
		return err
	}
	_, err = guestapi.Upgrade.Stream(ctx, client, info.Size(), func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(stream, program)
		return err
	})
	if err != nil {
		return err
	}
	select {
	case <-l.CloseChan():
		return nil
	case <-time.After(dialTimeout):
		return fmt.Errorf("the old guest is still there after %s", dialTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}
