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
	_, channels, requests, err := ssh.NewServerConn(stream, d.ssh)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for request := range channels {
		if request.ChannelType() == "session" {
			go serveSession(request)
		} else {
			go d.ops.Serve(ctx, request)
		}
	}
}
