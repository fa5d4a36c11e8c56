package daytonasim

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

type gateway struct {
	listener net.Listener
	address  *net.TCPAddr
	key      ssh.Signer
}

func (c *Cloud) listenSSH() *gateway {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		c.t.Fatalf("make the gateway's key: %v", err)
	}
	key, err := ssh.NewSignerFromKey(private)
	if err != nil {
		c.t.Fatalf("make the gateway's key: %v", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatalf("listen for SSH: %v", err)
	}
	g := &gateway{listener: c.wire.Listen(listener), address: listener.Addr().(*net.TCPAddr), key: key}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	c.work.Go(func() {
		for {
			conn, err := g.listener.Accept()
			if err != nil {
				return
			}
			c.work.Go(func() { c.serveSSH(conn, config) })
		}
	})
	return g
}

func (c *Cloud) config(call) any {
	return map[string]any{
		"defaultSnapshot": defaultSnapshot, "proxyToolboxUrl": c.toolbox,
		"sshGatewayHost": c.gateway.address.IP, "sshGatewayPort": c.gateway.address.Port,
		"sshGatewayHostKeys": []string{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(c.gateway.key.PublicKey())))},
	}
}

// mint revokes the sandbox's earlier token.
func (c *Cloud) mint(_ call, s *sandbox) any {
	s.sshToken = rand.Text()
	return map[string]any{
		"id": newID(), "sandboxId": s.ID, "token": s.sshToken, "expiresAt": time.Now().Add(time.Hour),
		"sshCommand": fmt.Sprintf("ssh -p %d %s@%s", c.gateway.address.Port, s.sshToken, c.gateway.address.IP),
	}
}

func (c *Cloud) admit(token string) *machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sandboxes {
		if token != "" && s.sshToken == token && s.State == "started" {
			return s.machine
		}
	}
	return nil
}

// serveSSH looks at the token only once, after the handshake, and hangs up without a word if it is no good.
func (c *Cloud) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	client, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	m := c.admit(client.User())
	if m == nil {
		return
	}
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "only sessions are simulated") // It fails if the client has gone.
		} else if channel, requests, err := offer.Accept(); err == nil {
			c.work.Go(func() { serveSession(ctx, m, channel, requests) })
		}
	}
}

// serveSession relays no standard error. Nor does it send the exit status, which the real gateway may lose.
func serveSession(ctx context.Context, m *machine, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	for request := range requests {
		var exec struct{ Command string }
		ok := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		if err := request.Reply(ok, nil); ok && err == nil {
			go ssh.DiscardRequests(requests)
			_, _ = m.run(ctx, channel, channel, io.Discard, "/bin/sh", "-c", exec.Command) // The client learns only that it ended.
			return
		}
	}
}
