package guest

import (
	"context"
	"crypto/ed25519"
	"net"

	"golang.org/x/crypto/ssh"
)

// newSSHConfig asks for no login, since only the host can open a stream on the link.
func newSSHConfig() (*ssh.ServerConfig, error) {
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
	return config, nil
}

// serveSSH serves one stream that the host opened.
func (d *daemon) serveSSH(ctx context.Context, stream net.Conn) {
	defer stream.Close()
	client, channels, requests, err := ssh.NewServerConn(stream, d.ssh)
	if err != nil {
		return
	}
	go serveReverse(ctx, client, requests)
	for request := range channels {
		switch request.ChannelType() {
		case "session":
			go visitors.during(func() { serveSession(request) })
		case "direct-tcpip":
			go visitors.during(func() { serveDirect(ctx, request) })
		default:
			go d.ops.Serve(ctx, request)
		}
	}
}
