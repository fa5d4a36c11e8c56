package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"agentbox/internal/link"
)

var errReconnected = errors.New("the box has reconnected")

// reconnect waits for a new client. What is typed meanwhile is dropped, as the user cannot see where it would land.
func (a *attachment) reconnect(ctx context.Context, lost bool) (*link.Client, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	leave := "Ctrl+C leaves."
	if a.Prefix != 0 {
		leave = fmt.Sprintf("Ctrl+C or %s d leaves.", a.Prefix)
	}
	say := func(line string) {
		if _, err := fmt.Fprintf(a.Out, "%s %s\r\n", line, leave); err != nil {
			end(fmt.Errorf("write to the terminal: %w", err))
		}
	}

	var client *link.Client
	var dialing sync.WaitGroup
	dialing.Go(func() {
		var err error
		if client, err = a.Reconnect(ctx, lost, say); err == nil {
			err = errReconnected
		}
		end(err)
	})
	keys := &keyboard{in: a.In, filter: filter{prefix: a.Prefix}}
	cmd, err := keys.forward(ctx, func(typed []byte) {
		if bytes.IndexByte(typed, byte(interrupt)) >= 0 {
			end(errDetached)
		}
	})
	if cmd == detach {
		err = errDetached
	}
	end(err)
	dialing.Wait()

	if errors.Is(err, errReconnected) {
		return client, nil
	} else if client != nil {
		err = errors.Join(err, client.Close())
	}
	return nil, err
}
