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

// gateway simulates the SSH gateway.
type gateway struct {
	cloud    *Cloud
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
	g := &gateway{cloud: c, listener: c.wire.Listen(listener), address: listener.Addr().(*net.TCPAddr), key: key}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	c.work.Go(func() {
		for {
			conn, err := g.listener.Accept()
			if err != nil {
				return
			}
			c.work.Go(func() { g.serve(conn, config) })
		}
	})
	return g
}

func (g *gateway) config(call) any {
	return map[string]any{
		"defaultSnapshot": defaultSnapshot, "proxyToolboxUrl": g.cloud.toolboxURL,
		"sshGatewayHost": g.address.IP, "sshGatewayPort": g.address.Port,
		"sshGatewayHostKeys": []string{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(g.key.PublicKey())))},
	}
}

// issueToken revokes the sandbox's earlier token.
func (g *gateway) issueToken(_ call, s *sandbox) any {
	s.sshToken = rand.Text()
	return map[string]any{
		"id": newID(), "sandboxId": s.ID, "token": s.sshToken, "expiresAt": time.Now().Add(time.Hour),
		"sshCommand": fmt.Sprintf("ssh -p %d %s@%s", g.address.Port, s.sshToken, g.address.IP),
	}
}

func (g *gateway) machineFor(token string) *machine {
	g.cloud.mu.Lock()
	defer g.cloud.mu.Unlock()
	for _, s := range g.cloud.sandboxes {
		if token != "" && s.sshToken == token && s.State == "started" {
			return s.machine
		}
	}
	return nil
}

// serve checks the token only once, after the handshake, and silently disconnects if it is invalid.
func (g *gateway) serve(conn net.Conn, config *ssh.ServerConfig) {
	ctx, cancel := context.WithCancel(g.cloud.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	client, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	m := g.machineFor(client.User())
	if m == nil {
		return
	}
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "only sessions are simulated") // It fails if the client has gone.
		} else if channel, requests, err := offer.Accept(); err == nil {
			g.cloud.work.Go(func() { serveSession(ctx, m, channel, requests) })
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
