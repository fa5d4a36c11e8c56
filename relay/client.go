package relay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"agentbox/internal/link"
)

const (
	startTimeout = 10 * time.Second
	// maxAttempts covers a relay that ends under a request, as it does to hand over.
	maxAttempts = 4
)

// ErrNotRunning means that there is no relay to ask.
var ErrNotRunning = errors.New("the relay is not running")

// Client is a command's way to the relay.
type Client struct {
	Socket  string
	Program Program
	// Start launches a relay, which need not be listening yet when it returns.
	Start func() error
	// Within is set for the relay's own client, which hands over no environment and does not count as the user.
	Within bool
}

// Dial opens a stream to a box's guest, and hands the relay this process's environment for that box.
func (c Client) Dial(ctx context.Context, id string) (*link.Client, error) {
	route := "/v1/boxes/" + id + "/stream"
	if c.Within {
		route = "/v1/boxes/" + id + "/own-stream"
	}
	var client *link.Client
	err := c.try(ctx, true, func(conn net.Conn) error {
		stream, err := link.Switch(ctx, conn, route, c.withEnv())
		if err == nil {
			client, err = link.NewClient(ctx, stream)
		}
		return err
	})
	return client, err
}

func (c Client) withEnv() call {
	if c.Within {
		return call{Program: c.Program}
	}
	return call{Program: c.Program, Env: os.Environ()}
}

// Stream is Dial for a caller that speaks SSH itself.
func (c Client) Stream(ctx context.Context, id string) (stream net.Conn, err error) {
	err = c.try(ctx, true, func(conn net.Conn) error {
		stream, err = link.Switch(ctx, conn, "/v1/boxes/"+id+"/stream", call{Program: c.Program})
		return err
	})
	return stream, err
}

// Preview has the relay serve a port of a box to the host's browser, and returns the URL.
// Port 0 follows the exposed service.
func (c Client) Preview(ctx context.Context, id string, port int) (url string, err error) {
	err = c.post(ctx, true, fmt.Sprintf("/v1/boxes/%s/preview?port=%d", id, port), &url)
	return url, err
}

// Expect tells the relay that a box is being made, so that it clears up if this process is killed.
func (c Client) Expect(ctx context.Context, id string) error {
	return c.ask(ctx, true, "/v1/boxes/"+id+"/expect", c.withEnv(), nil)
}

// SetEnv gives the relay this process's environment for a box, without reaching the box.
func (c Client) SetEnv(ctx context.Context, id string) error {
	return c.ask(ctx, true, "/v1/boxes/"+id+"/hand", c.withEnv(), nil)
}

// Login has the relay reach a box's provider as this process does, whatever token it was handed before.
func (c Client) Login(ctx context.Context, id string) error {
	if err := c.ask(ctx, false, "/v1/boxes/"+id+"/login", c.withEnv(), nil); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return nil
}

// Ready tells the relay that a box has been made.
func (c Client) Ready(ctx context.Context, id string) error {
	return c.post(ctx, true, "/v1/boxes/"+id+"/ready", nil)
}

// Release closes the link to a box that is no longer meant to be running.
func (c Client) Release(ctx context.Context, id string) error {
	if err := c.post(ctx, false, "/v1/boxes/"+id+"/release", nil); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return nil
}

// Status describes the relay, and starts none.
func (c Client) Status(ctx context.Context) (status Status, err error) {
	err = c.post(ctx, false, "/v1/status", &status)
	return status, err
}

// Stop ends the relay, and waits until it has gone. Boxes keep running.
func (c Client) Stop(ctx context.Context) error {
	if err := c.post(ctx, false, "/v1/stop", nil); err != nil {
		return err
	}
	return await(ctx, "the relay did not stop", func() bool {
		_, err := os.Stat(c.Socket)
		return err != nil
	})
}

func (c Client) post(ctx context.Context, start bool, route string, answer any) error {
	return c.ask(ctx, start, route, call{Program: c.Program}, answer)
}

func (c Client) ask(ctx context.Context, start bool, route string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	return c.try(ctx, start, func(conn net.Conn) error {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agentbox"+route, bytes.NewReader(body))
		if err != nil {
			return err
		}
		if err := request.Write(conn); err != nil {
			return err
		}
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return link.ReadRefusal(response)
		} else if answer == nil {
			return nil
		}
		return json.NewDecoder(response.Body).Decode(answer)
	})
}

// try gives use a connection to the relay, and a new one if that breaks.
func (c Client) try(ctx context.Context, start bool, use func(net.Conn) error) (err error) {
	for range maxAttempts {
		var conn net.Conn
		if conn, err = c.connect(ctx, start); err != nil {
			return err
		}
		err = use(conn)
		if _, refused := errors.AsType[*link.Refusal](err); err == nil || refused {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return fmt.Errorf("talk to the relay: %w", err)
}

func (c Client) connect(ctx context.Context, start bool) (net.Conn, error) {
	conn, err := net.Dial("unix", c.Socket)
	if err == nil {
		return conn, nil
	} else if !start {
		return nil, ErrNotRunning
	}
	if err := c.Start(); err != nil {
		return nil, fmt.Errorf("start the relay: %w", err)
	}
	err = await(ctx, "the relay did not start; `agentbox relay status` names its log", func() bool {
		conn, err = net.Dial("unix", c.Socket)
		return err == nil
	})
	return conn, err
}

func await(ctx context.Context, failure string, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New(failure))
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}
