package docker

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"agentbox/internal/network"
	"agentbox/provider"
	"agentbox/provider/internal/allowlist"
)

// followPause is how long a running box may reach a network with public addresses that the host has just joined.
const followPause = 5 * time.Second

// followedStream ends the following when it is closed.
type followedStream struct {
	io.ReadWriteCloser
	stop context.CancelFunc
}

func (s followedStream) Close() error {
	s.stop()
	return s.ReadWriteCloser.Close()
}

// followHost keeps a box's rules up with the host's networks for as long as the stream to it is open.
func (e *engine) followHost(ctx context.Context, id string, m machine, stream io.ReadWriteCloser) io.ReadWriteCloser {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(followPause):
			}
			if err := e.blockNewNetworks(ctx, id, m); err != nil && ctx.Err() == nil {
				slog.Warn("update the firewall", "box", id, "error", err)
			}
		}
	}()
	return followedStream{ReadWriteCloser: stream, stop: stop}
}

// blockNewNetworks loads the rules again if they lack one of the host's networks. Otherwise it does not contact the engine.
func (e *engine) blockNewNetworks(ctx context.Context, id string, m machine) error {
	own, err := network.OwnNetworks()
	if err != nil {
		return err
	}
	record, err := allowlist.Read(e.config, id)
	if err != nil {
		return err
	}
	if slices.Equal(record.Blocked, network.BlockedIPv4(slices.Concat(record.Blocked, own, networksFromProc(m)))) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	return e.withFirewall(ctx, id, func(l *loading) error {
		if l.machine.state == provider.Stopped {
			return nil
		}
		return l.run(ctx)
	})
}
