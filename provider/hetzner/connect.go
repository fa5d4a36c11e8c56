package hetzner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

const (
	// bootWait is how long sshd may take to answer once a server has power.
	bootWait = 5 * time.Minute
	// loginWait is for one attempt.
	loginWait = 20 * time.Second
	// spareLife is how long a connection is kept for the next step, which saves that a handshake.
	spareLife = 5 * time.Second
)

var errHostKey = errors.New("it does not have the host key that the server had at first")

type connection struct {
	*ssh.Client
	expiry *time.Timer
}

// awaitSSH returns once root can log in at the server's present address.
func (d *driver) awaitSSH(ctx context.Context, id string, server *hcloud.Server) error {
	var c *connection
	var last error
	err := poll(ctx, bootWait, func() (bool, error) {
		a, err := d.keptAccess(id)
		if err != nil {
			return false, err
		}
		if c, last = d.logIn(ctx, id, a, server.PublicNet.IPv4.IP.String()); errors.Is(last, errHostKey) {
			return false, last
		}
		return last == nil, nil
	})
	if errors.Is(err, errGaveUp) {
		return fmt.Errorf("%w: %w: check that this network allows SSH", err, last)
	} else if err != nil {
		return err
	}
	d.keepSpare(id, c)
	return nil
}

// reach asks the API only when the known address fails: for the reason, or for a new address.
func (d *driver) reach(ctx context.Context, id string) (*connection, error) {
	a, err := d.keptAccess(id)
	if err != nil {
		return nil, err
	}
	if a.Address == "" {
		return nil, errors.New("the server has not answered yet")
	}
	c, err := d.logIn(ctx, id, a, a.Address)
	if err == nil || ctx.Err() != nil {
		return c, err
	}
	_, server, lookErr := d.server(ctx, id)
	switch {
	case errors.Is(lookErr, errNoServer):
		return nil, lookErr
	case lookErr != nil:
		return nil, fmt.Errorf("%w, and its state is unknown: %s", err, lookErr.Error())
	case server.Status != hcloud.ServerStatusRunning:
		return nil, fmt.Errorf("the server is %s", server.Status)
	case server.PublicNet.IPv4.IP.String() != a.Address:
		return d.logIn(ctx, id, a, server.PublicNet.IPv4.IP.String())
	}
	return nil, err
}

// logIn pins the host key of the first sshd that accepts the server's own key. The API does not tell host keys,
// and addresses are reused, so one that merely answers is not enough.
func (d *driver) logIn(ctx context.Context, id string, a access, address string) (*connection, error) {
	signer, err := ssh.NewSignerFromKey(a.Key)
	if err != nil {
		return nil, err
	}
	// The callback runs again whenever the connection renews its keys.
	pinned := a.HostKey
	client, err := dialSSH(ctx, net.JoinHostPort(address, cmp.Or(d.getenv(portVariable), "22")), &ssh.ClientConfig{
		User:              "root",
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if pinned == nil {
				pinned = key.Marshal()
			} else if !bytes.Equal(pinned, key.Marshal()) {
				return fmt.Errorf("%w, so it may be an impostor: if you changed the key, delete hostKey from %s", errHostKey, d.accessPath(id))
			}
			return nil
		},
	})
	if err != nil {
		return nil, fmt.Errorf("log in to %s: %w", address, err)
	}
	if a.HostKey == nil || a.Address != address {
		a.HostKey = pinned
		a.Address = address
		if err := d.keepAccess(id, a); err != nil {
			return nil, errors.Join(fmt.Errorf("pin the server's host key: %w", err), client.Close())
		}
	}
	return &connection{Client: client}, nil
}

func dialSSH(ctx context.Context, address string, config *ssh.ClientConfig) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, loginWait)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	transport, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if !keep() {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	return ssh.NewClient(transport, channels, requests), nil
}

// session returns a connection that is the caller's alone, with a session on it in which nothing has run.
func (d *driver) session(ctx context.Context, id string) (*connection, *ssh.Session, error) {
	if spare := d.takeSpare(id); spare != nil {
		if session, err := spare.open(ctx); err == nil {
			return spare, session, nil
		}
	}
	c, err := d.reach(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	session, err := c.open(ctx)
	return c, session, err
}

// open closes the connection if it fails.
func (c *connection) open(ctx context.Context) (*ssh.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, loginWait)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	session, err := c.NewSession()
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("open an SSH session: %w", cmp.Or(context.Cause(ctx), err))
	}
	return session, nil
}

func (d *driver) keepSpare(id string, c *connection) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if other := d.spares[id]; other != nil {
		other.Close()
	}
	c.expiry = time.AfterFunc(spareLife, func() { d.dropSpare(id) })
	d.spares[id] = c
}

func (d *driver) takeSpare(id string) *connection {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.spares[id]
	if c != nil {
		c.expiry.Stop()
		delete(d.spares, id)
	}
	return c
}

func (d *driver) dropSpare(id string) {
	if c := d.takeSpare(id); c != nil {
		c.Close()
	}
}
