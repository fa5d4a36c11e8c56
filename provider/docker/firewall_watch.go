package docker

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"agentbox/internal/network"
	"agentbox/internal/wait"
	"agentbox/provider"
	"agentbox/provider/internal/allowlist"
)

// watchInterval is how long a running box may still reach a public network that the host has just joined.
const watchInterval = 5 * time.Second

// watchedStream stops the watch when it is closed.
type watchedStream struct {
	io.ReadWriteCloser
	stop context.CancelFunc
}

func (s watchedStream) Close() error {
	s.stop()
	return s.ReadWriteCloser.Close()
}

// watchHostNetworks updates a box's rules when the host joins a network, until the returned stream is closed.
func (f firewalls) watchHostNetworks(ctx context.Context, id string, m machine, stream io.ReadWriteCloser) io.ReadWriteCloser {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for wait.Sleep(ctx, watchInterval) == nil {
			if err := f.blockNewNetworks(ctx, id, m); err != nil && ctx.Err() == nil {
				slog.Warn("update the firewall", "box", id, "error", err)
			}
		}
	}()
	return watchedStream{ReadWriteCloser: stream, stop: stop}
}

// blockNewNetworks loads the rules again if they lack one of the host's networks. Otherwise it does not contact the engine.
func (f firewalls) blockNewNetworks(ctx context.Context, id string, m machine) error {
	hostNetworks, err := network.OwnNetworks()
	if err != nil {
		return err
	}
	record, err := allowlist.Read(f.engine.config, id)
	if err != nil {
		return err
	}
	if slices.Equal(record.Blocked, network.BlockedIPv4(slices.Concat(record.Blocked, hostNetworks, networksFromProc(m)))) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, uncancellableTimeout)
	defer cancel()
	return f.withBox(ctx, id, func(l *firewallLoad) error {
		if l.machine.state == provider.Stopped {
			return nil
		}
		return l.run(ctx)
	})
}
