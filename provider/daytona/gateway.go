package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/text"
	"agentbox/provider/internal/rest"
)

const handshakeWait = 30 * time.Second

// published has the fingerprints that Daytona's SECURITY.md gives.
var published = map[string][]string{"ssh.app.daytona.io": {"SHA256:A1Q6sAQohGVYSNJt8rInS/gjF3Hd0Yp33d0HymhdEV8"}}

var sshCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ssh +(?:-p +(\d{1,5}) +)?([^\s@]+)@([\w.-]+)$`)
})

// errTurnedAway is all that can be told of a revoked token: the gateway shakes hands, and hangs up.
var errTurnedAway = errors.New("the SSH gateway of Daytona closed the connection")

// pass opens the gateway to one sandbox.
type pass struct {
	address, token string
	fingerprints   []string
}

// door keeps a sandbox's pass, and lets one caller use it at a time, as each new pass revokes those before it.
type door struct {
	turn chan struct{}
	pass *pass
}

func (d *driver) Open(ctx context.Context, id string, argv []string) (io.ReadWriteCloser, error) {
	found, _ := d.doors.LoadOrStore(id, &door{turn: make(chan struct{}, 1)})
	door := found.(*door)
	select {
	case door.turn <- struct{}{}:
		defer func() { <-door.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	// Another process may revoke even a new pass.
	const attempts = 4
	for attempt := 1; ; attempt++ {
		if door.pass == nil {
			var err error
			if door.pass, err = d.mint(ctx, id); err != nil {
				return nil, err
			}
		}
		stream, err := door.pass.exec(ctx, asRoot+text.Quote(argv...))
		if err == nil {
			return stream, nil
		}
		door.pass = nil
		if !errors.Is(err, errTurnedAway) || attempt == attempts {
			return nil, err
		}
	}
}

func (d *driver) mint(ctx context.Context, id string) (*pass, error) {
	a, err := d.api(ctx)
	if err != nil {
		return nil, err
	}
	s, err := a.running(ctx, id)
	if err != nil {
		return nil, err
	}
	var server struct{ SSHGatewayHostKeys []string }
	if err := a.get(ctx, "/config", nil, &server); err != nil {
		return nil, fmt.Errorf("ask for the SSH gateway's keys: %w", err)
	}
	var access struct{ SSHCommand string }
	if err := a.do(ctx, rest.Request{Method: http.MethodPost, Path: s.path() + "/ssh-access", Repeatable: true}, &access); err != nil {
		return nil, fmt.Errorf("ask for SSH access: %w", err)
	}
	return newPass(access.SSHCommand, server.SSHGatewayHostKeys)
}

func newPass(command string, hostKeys []string) (*pass, error) {
	parts := sshCommand().FindStringSubmatch(strings.TrimSpace(command))
	if parts == nil {
		// The command has the token in it, so it is not shown.
		return nil, errors.New("the SSH command from Daytona is not of the form `ssh [-p PORT] TOKEN@HOST`: update agentbox")
	}
	port := cmp.Or(parts[1], "22")
	token := parts[2]
	host := parts[3]
	p := &pass{address: net.JoinHostPort(host, port), token: token, fingerprints: slices.Clone(published[host])}
	for _, line := range hostKeys {
		// A key of an unknown kind is one that could not be agreed on anyway.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			p.fingerprints = append(p.fingerprints, ssh.FingerprintSHA256(key))
		}
	}
	if len(p.fingerprints) == 0 {
		return nil, fmt.Errorf("no host key is published for the SSH gateway at %s, so it cannot be trusted: try another --location", host)
	}
	return p, nil
}

func (p *pass) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	if fingerprint := ssh.FingerprintSHA256(key); !slices.Contains(p.fingerprints, fingerprint) {
		return fmt.Errorf("its host key %s is not one that Daytona publishes: something may be intercepting the connection, so try another network", fingerprint)
	}
	return nil
}

// exec starts a command with no terminal. The gateway relays neither its standard error nor, reliably, its exit code.
func (p *pass) exec(ctx context.Context, command string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeWait)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, fmt.Errorf("reach Daytona's SSH gateway: %w\nBoxes there need a network that lets SSH out to %s", err, p.address)
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	channel, err := p.start(conn, command)
	if !keep() {
		err = fmt.Errorf("wait for Daytona's SSH gateway: %w", context.Cause(ctx))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return struct {
		io.ReadWriter
		io.Closer
	}{ReadWriter: channel, Closer: conn}, nil
}

func (p *pass) start(conn net.Conn, command string) (ssh.Channel, error) {
	server, channels, requests, err := ssh.NewClientConn(conn, p.address, &ssh.ClientConfig{User: p.token, HostKeyCallback: p.checkHostKey})
	if err != nil {
		return nil, fmt.Errorf("greet Daytona's SSH gateway at %s: %w", p.address, err)
	}
	channel, channelRequests, err := ssh.NewClient(server, channels, requests).OpenChannel("session", nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", errTurnedAway, quote(strings.ReplaceAll(err.Error(), p.token, "[token]")))
	}
	go ssh.DiscardRequests(channelRequests)
	if started, err := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{Command: command})); err != nil {
		return nil, fmt.Errorf("%w: %w", errTurnedAway, err)
	} else if !started {
		return nil, errors.New("the sandbox refused to run a command over SSH")
	}
	return channel, nil
}
