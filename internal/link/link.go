// Package link is the one connection between the host and a box.
//
// It is yamux over a provider's byte stream, after one line of greeting from the guest. Streams that the host opens
// speak SSH (see Client). Streams that the box opens speak HTTP.
package link

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// Protocol is the version of those parts of the link that the host needs in order to upgrade a guest.
const Protocol = 1

const (
	maxHello = 4096
	// resumableTimeout is longer than a resumable stream can take to reconnect.
	resumableTimeout = 3 * time.Minute
)

// Hello is the line with which a guest opens a link.
type Hello struct {
	Protocol int    `json:"protocol"`
	Build    string `json:"build"`
	Arch     string `json:"arch"`
	// Resumable is set if the link runs over a resumable stream, which has high latency and stalls while it reconnects.
	Resumable bool `json:"distant,omitempty"`
}

// Link is either end of an open link. It is a net.Listener for the streams that the other end opens.
type Link struct {
	*yamux.Session
	Hello Hello
}

// Open returns the host's end of a link. The link owns stream, which is closed on failure.
func Open(ctx context.Context, stream io.ReadWriteCloser) (*Link, error) {
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()

	reader := bufio.NewReaderSize(stream, maxHello)
	hello, err := readHello(reader)
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	session, err := yamux.Client(buffered{Reader: reader, WriteCloser: stream}, config(true, hello))
	return &Link{Session: session, Hello: hello}, err
}

// Offer sends the greeting, and returns the guest's end of a link.
func Offer(stream io.ReadWriteCloser, hello Hello) (*Link, error) {
	if err := json.NewEncoder(stream).Encode(hello); err != nil {
		return nil, fmt.Errorf("greet the host: %w", err)
	}
	session, err := yamux.Server(stream, config(false, hello))
	return &Link{Session: session, Hello: hello}, err
}

func readHello(reader *bufio.Reader) (Hello, error) {
	var hello Hello
	line, err := reader.ReadSlice('\n')
	if err != nil {
		return hello, fmt.Errorf("the box did not answer: %w", err)
	}
	if json.Unmarshal(line, &hello) != nil {
		return hello, fmt.Errorf("the box answered %q", line)
	}
	if hello.Protocol != Protocol {
		return hello, fmt.Errorf("the box speaks link protocol %d, and this agentbox %d: upgrade agentbox", hello.Protocol, Protocol)
	}
	return hello, nil
}

// config enables keep-alives only on the host, which is the end that can redial.
func config(host bool, hello Hello) *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	c.EnableKeepAlive = host
	c.AcceptBacklog = 64
	c.MaxStreamWindowSize = 512 << 10
	c.ConnectionWriteTimeout = 30 * time.Second
	// Never time out a half-closed stream: a download may go on for hours after its request ended.
	c.StreamCloseTimeout = 0
	if hello.Resumable {
		// A stream sends at most one window for each round trip, so match the size of SSH's window.
		c.MaxStreamWindowSize = 2 << 20
		c.ConnectionWriteTimeout = resumableTimeout
		c.StreamOpenTimeout = resumableTimeout
	}
	return c
}

type buffered struct {
	io.Reader
	io.WriteCloser
}
