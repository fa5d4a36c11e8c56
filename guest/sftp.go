package guest

import (
	"errors"
	"fmt"
	"io"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"agentbox/internal/link"
)

// serveSFTP serves the box's files until the client has finished, and returns an exit code.
func serveSFTP(channel ssh.Channel) int {
	if err := runSFTP(channel); err != nil && !errors.Is(err, io.EOF) {
		fmt.Fprintln(channel.Stderr(), "agentbox: sftp:", err)
		return 1
	}
	return 0
}

func runSFTP(channel ssh.Channel) error {
	done, err := startGate.admit(channel)
	if err != nil {
		return err
	}
	defer done()
	server, err := sftp.NewServer(keptOpen{Channel: channel}, sftp.WithServerWorkingDirectory(link.Home))
	if err != nil {
		return err
	}
	return server.Serve()
}

// keptOpen leaves the channel able to carry the exit code, without which scp reports a failure.
type keptOpen struct{ ssh.Channel }

func (k keptOpen) Close() error { return k.CloseWrite() }
