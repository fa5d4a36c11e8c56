package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"agentbox/internal/build"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/wait"
	"agentbox/provider"
	"agentbox/relay"
)

const (
	dialTimeout = 30 * time.Second
	// rentedDialTimeout leaves time to upload the guest over a slow connection and to boot it.
	rentedDialTimeout = 5 * time.Minute
	upgradeTimeout    = 10 * time.Minute
)

// dial opens a link to a box, and upgrades the box's guest if that is another build.
func (d *daemon) dial(ctx context.Context, box store.Box) (*link.Link, error) {
	p, err := d.host.Providers.ForBox(ctx, box)
	if err != nil {
		return nil, err
	}
	l, err := openLink(ctx, p, box.Machine(), box.State == store.Creating)
	if errors.Is(err, relay.ErrMachineStopped) && p.Traits().Evicts {
		return nil, relay.ErrEvicted
	} else if err != nil {
		return nil, err
	}
	if guest, err := build.Guest(l.Hello.Arch); err == nil && guest.Hash != l.Hello.Build {
		logFailure(ctx, d.host.Store, box.ID, "upgrade the guest", upgrade(ctx, l, guest))
		return openLink(ctx, p, box.Machine(), false)
	}
	return l, nil
}

// errorForState says why a machine in each state cannot be dialed.
var errorForState = map[provider.State]error{
	provider.Stopped: relay.ErrMachineStopped,
	provider.Paused:  errors.New("the box's machine is paused"),
	provider.Missing: relay.ErrBoxNotRunning,
}

// openLink first checks that the machine is running, because a paused one would accept the dial and never answer.
func openLink(ctx context.Context, p provider.Provider, machine string, justStarted bool) (*link.Link, error) {
	timeout := dialTimeout
	if p.Traits().Rented {
		timeout = rentedDialTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if !justStarted {
		state, err := p.State(ctx, machine)
		if err := cmp.Or(err, errorForState[state]); err != nil {
			return nil, err
		}
	}
	stream, err := p.Dial(ctx, machine)
	if err != nil {
		return nil, err
	}
	return link.Open(ctx, stream)
}

// upgrade replaces the guest with this relay's own build, which ends the link.
func upgrade(ctx context.Context, l *link.Link, guest build.Program) error {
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
	if err := wait.SleepOrWake(ctx, dialTimeout, l.CloseChan()); err != nil || l.IsClosed() {
		return err
	}
	return fmt.Errorf("the old guest is still running after %s", dialTimeout)
}
