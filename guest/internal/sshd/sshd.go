// Package sshd is the guest's SSH server. It runs commands, serves SFTP, forwards ports and dispatches the link's operations.
package sshd

import (
	"context"
	"crypto/ed25519"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/link"
)

// Server serves the streams that the host opens on a link.
type Server struct {
	Gate Gate

	config *ssh.ServerConfig
	ops    link.Ops

	mu sync.Mutex
	// open counts the sessions and forwarded connections, and changed is when that count last changed.
	open    int
	changed time.Time
}

// New returns a server that asks for no login, since only the host can open a stream on the link.
func New(ops link.Ops) (*Server, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	return &Server{config: config, ops: ops, changed: time.Now()}, nil
}

// Serve serves one SSH connection.
func (s *Server) Serve(ctx context.Context, stream net.Conn) {
	defer stream.Close()
	client, channels, requests, err := ssh.NewServerConn(stream, s.config)
	if err != nil {
		return
	}
	go serveReverse(ctx, client, requests)
	for request := range channels {
		switch request.ChannelType() {
		case "session":
			go s.track(func() { serveSession(request, &s.Gate) })
		case "direct-tcpip":
			go s.track(func() { serveDirect(ctx, request) })
		default:
			go s.ops.Serve(ctx, request)
		}
	}
}

// track counts the box as in use while serve runs.
func (s *Server) track(serve func()) {
	s.addOpen(1)
	defer s.addOpen(-1)
	serve()
}

func (s *Server) addOpen(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open += n
	s.changed = time.Now()
}

// LastUsed returns when the host last had a terminal, a command or a forwarded connection open.
func (s *Server) LastUsed() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open > 0 {
		return time.Now()
	}
	return s.changed
}
