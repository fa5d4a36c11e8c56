package docker

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"agentbox/internal/text"
	"agentbox/provider/internal/program"
)

// dialStdio joins its standard streams to the machine's engine, or to the socket in $0.
const dialStdio = `[ -z "$0" ] || export DOCKER_HOST="unix://$0" CONTAINER_HOST="unix://$0"; ` +
	`command -v docker >/dev/null || ! command -v podman >/dev/null || exec podman system dial-stdio; exec docker system dial-stdio`

func (e endpoint) isSSH() bool { return strings.HasPrefix(e.host, "ssh://") }

// sshCommand turns ssh://[USER@]HOST[:PORT][/SOCKET] into a command.
// It overrides only the user's settings that would prompt, or forward something to the server.
func sshCommand(host string) ([]string, error) {
	address, err := url.Parse(host)
	if err != nil || address.Hostname() == "" || strings.HasPrefix(address.Hostname(), "-") || address.RawQuery != "" {
		return nil, fmt.Errorf("%q is not of the form ssh://[USER@]HOST[:PORT][/SOCKET]", host)
	}
	if _, has := address.User.Password(); has {
		return nil, fmt.Errorf("the address of the engine at %s has a password: use a key instead", address.Host)
	}
	command := []string{"ssh", "-T", "-a", "-x"}
	for _, option := range []string{"BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "PermitLocalCommand=no"} {
		command = append(command, "-o", option)
	}
	if address.User != nil {
		command = append(command, "-l", address.User.Username())
	}
	if address.Port() != "" {
		command = append(command, "-p", address.Port())
	}
	return append(command, "--", address.Hostname(), text.Quote("sh", "-c", dialStdio, strings.TrimSuffix(address.Path, "/"))), nil
}

func sshDialer(host string, environ func() []string) (func(context.Context, string, string) (net.Conn, error), error) {
	command, err := sshCommand(host)
	return func(context.Context, string, string) (net.Conn, error) {
		conn, err := program.Open(environ, command...)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}, err
}
