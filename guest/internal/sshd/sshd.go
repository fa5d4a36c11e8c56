// Package sshd is the guest's SSH server. It runs commands, serves SFTP, forwards ports and dispatches the link's operations.
package sshd

import (
	"context"
	"crypto/ed25519"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/link"
	"agentbox/internal/wait"
)

// Server serves the streams that the host opens on a link.
type Server struct {
	Gate Gate

	config *ssh.ServerConfig
	ops    link.Ops
	// usage counts the sessions and forwarded connections.
	usage wait.Usage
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
	s := &Server{config: config, ops: ops}
	s.usage.Add(0)
	return s, nil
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
	s.usage.Add(1)
	defer s.usage.Add(-1)
	serve()
}

// LastUsed returns when the host last had a terminal, a command or a forwarded connection open.
func (s *Server) LastUsed() time.Time { return s.usage.LastUsed() }
