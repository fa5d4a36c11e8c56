package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/relay"
)

// inheritedSocket is the descriptor on which a relay finds its keeper's listening socket.
const inheritedSocket = 3

// Serve is the relay process that a keeper starts.
func Serve(ctx context.Context, host *box.Host) error {
	file := os.NewFile(inheritedSocket, "relay.sock")
	listener, err := net.FileListener(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("take over the relay's socket: %w", err)
	}
	options := relay.Options{Store: host.Store, Boxes: host, Program: host.Relay.Program, Logins: box.Logins()}
	if err := json.NewDecoder(os.Stdin).Decode(&options.Callers); err != nil {
		return fmt.Errorf("hear from the relay's keeper: %w", err)
	}
	notes := json.NewEncoder(os.Stdout)
	handed := make(chan struct{}, 1)
	options.Alongside = func(ctx context.Context, env func(string) []string) {
		queue.New(host).Schedule(ctx, env, handed)
	}
	options.Remember = func(id string, env []string) {
		select {
		case handed <- struct{}{}:
		default:
		}
		if err := notes.Encode(note{Box: id, Env: env}); err != nil {
			slog.Warn("tell the keeper", "error", err)
		}
	}

	// Without its keeper a relay ends, so that the next command can start a fresh pair.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()

	err = relay.Serve(ctx, listener, options)
	if handover, ok := errors.AsType[*relay.Handover](err); ok {
		return json.NewEncoder(os.Stdout).Encode(note{Next: handover.Program.Path})
	}
	return err
}
