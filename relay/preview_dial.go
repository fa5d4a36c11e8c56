package relay

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/loopback"
)

// previewDialer reaches ports in boxes. A page is many requests, so each box has one client for all of them.
type previewDialer struct {
	relay *relay
	// transport takes a box's id in place of a host name.
	transport *http.Transport

	mu      sync.Mutex
	clients map[string]*link.Client
}

func newPreviewDialer(r *relay) *previewDialer {
	d := &previewDialer{relay: r, clients: map[string]*link.Client{}}
	d.transport = &http.Transport{
		DialContext:            d.dial,
		DisableCompression:     true,
		MaxConnsPerHost:        maxStreams,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return d
}

func (d *previewDialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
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

// exposedPort asks afresh each time, so that a reload counts from the next request. It is 0 if there is none.
func (d *previewDialer) exposedPort(ctx context.Context, id string) (int, error) {
	// Ending an operation closes its client, which one abandoned request must not do to the others.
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

// client returns the box's client, which is forgotten when its link ends.
func (d *previewDialer) client(ctx context.Context, id string) (*link.Client, error) {
	d.mu.Lock()
	client := d.clients[id]
	d.mu.Unlock()
	if client != nil {
		return client, nil
	}
	stream, err := d.relay.tether(id).open(ctx)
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
