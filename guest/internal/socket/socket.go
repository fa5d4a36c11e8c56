// Package socket is how the programs in a box talk to its main process: the unix sockets, and both of their ends.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/wait"
)

const (
	// Link is where the main process accepts the host's links.
	Link = link.RunDir + "/link.sock"
	// Control offers agentbox-ctl the same operations as the host has. They allow nothing that the box's user cannot do.
	Control = link.RunDir + "/control.sock"

	// BootTimeout is how long the main process may take to start listening.
	BootTimeout = 20 * time.Second
)

// Listen listens on a unix socket, and replaces one that an earlier process left behind.
func Listen(path string) (net.Listener, error) {
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	return net.Listen("unix", path)
}

// Serve accepts connections and serves each in its own goroutine, until ctx ends or the listener fails.
func Serve(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			time.Sleep(100 * time.Millisecond)
			continue
		} else if err != nil {
			return err
		}
		go serve(ctx, conn)
	}
}

// Call performs an operation in the box's main process.
func Call[In, Out any](ctx context.Context, op link.Op[In, Out], in In) (out Out, err error) {
	client, err := DialControl(ctx)
	if err != nil {
		return out, err
	}
	defer client.Close()
	return op.Call(ctx, client, in)
}

// DialControl connects to the main process, to call its operations.
func DialControl(ctx context.Context) (*link.Client, error) {
	conn, err := net.Dial("unix", Control)
	if err != nil {
		return nil, fmt.Errorf("the box's main process does not answer: %w\nThis command works only inside a running box", err)
	}
	return link.NewClient(ctx, conn)
}

// DialLink connects to the main process, which may still be starting.
func DialLink(ctx context.Context) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, BootTimeout)
	defer cancel()
	for {
		conn, err := net.Dial("unix", Link)
		if err == nil {
			return conn, nil
		}
		if wait.Sleep(ctx, 2*time.Millisecond) != nil {
			return nil, fmt.Errorf("the box's main process does not answer: %w", err)
		}
	}
}

// SpliceStdio copies standard input to conn and conn to standard output, until either ends.
func SpliceStdio(conn io.ReadWriter) error {
	ended := make(chan error, 2)
	pump := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pump(conn, os.Stdin)
	go pump(os.Stdout, conn)
	return <-ended
}
