package sshd

import (
	"errors"
	"fmt"
	"io"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"agentbox/internal/link"
)

// serveSFTP serves the box's files until the client has finished, and returns an exit code.
func serveSFTP(channel ssh.Channel, gate *Gate) int {
	if err := runSFTP(channel, gate); err != nil && !errors.Is(err, io.EOF) {
		fmt.Fprintln(channel.Stderr(), "agentbox: sftp:", err)
		return 1
	}
	return 0
}

func runSFTP(channel ssh.Channel, gate *Gate) error {
	done, err := gate.AddTransfer(channel)
	if err != nil {
		return err
	}
	defer done()
	server, err := sftp.NewServer(halfCloser{Channel: channel}, sftp.WithServerWorkingDirectory(link.Home))
	if err != nil {
		return err
	}
	return server.Serve()
}

// halfCloser closes only the write side, so that the channel can still carry the exit code. Without one, scp reports a failure.
type halfCloser struct{ ssh.Channel }

func (h halfCloser) Close() error { return h.CloseWrite() }
