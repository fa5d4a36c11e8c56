package preview

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/loopback"
	"agentbox/relay"
)

const dialTimeout = 30 * time.Second

// dialer connects to ports in boxes. A page makes many requests, so they share one client for each box.
type dialer struct {
	relay *relay.Relay
	// transport takes a box's id in place of a host name.
	transport *http.Transport

	mu      sync.Mutex
	clients map[string]*link.Client
}

func newDialer(r *relay.Relay) *dialer {
	d := &dialer{relay: r, clients: map[string]*link.Client{}}
	d.transport = &http.Transport{
		DialContext:            d.dial,
		DisableCompression:     true,
		MaxConnsPerHost:        relay.MaxStreams,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return d
}

func (d *dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	id, number, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := loopback.ParsePort(number)
	if err != nil {
		return nil, err
	}
	client, err := d.client(ctx, id)
	if err != nil {
		return nil, err
	}
	return client.DialPort(ctx, port)
}

// exposedPort returns the port of the box's exposed service, or 0. It asks the guest each time, so that a reload of the
// services applies to the next request.
func (d *dialer) exposedPort(ctx context.Context, id string) (int, error) {
	// Canceling a call closes its client, which other requests share. So ignore the browser's cancellation.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	client, err := d.client(ctx, id)
	if err != nil {
		return 0, err
	}
	supervision, err := guestapi.Units.Call(ctx, client, link.None{})
	if err != nil {
		return 0, err
	}
	for _, unit := range supervision.Units {
		if unit.Port != 0 {
			return unit.Port, nil
		}
	}
	return 0, nil
}

// client returns the cached client for a box, or opens one. The cache drops a client when its link ends.
func (d *dialer) client(ctx context.Context, id string) (*link.Client, error) {
	d.mu.Lock()
	client := d.clients[id]
	d.mu.Unlock()
	if client != nil {
		return client, nil
	}
	stream, err := d.relay.OpenStream(ctx, id)
	if err != nil {
		return nil, err
	}
	if client, err = link.NewClient(ctx, stream); err != nil {
		return nil, err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if first := d.clients[id]; first != nil {
		return first, client.Close()
	}
	d.clients[id] = client
	go func() {
		_ = client.Wait() // The requests that were using it report why it ended.
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.clients, id)
	}()
	return client, nil
}
