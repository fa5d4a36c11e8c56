package daytona

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"

	"golang.org/x/sync/errgroup"

	"agentbox/e2e/sim"
)

const (
	accessRequests = "/ssh-access$"
	// unknownKey belongs to no gateway.
	unknownKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

func (u *user) dial() io.ReadWriteCloser {
	u.t.Helper()
	ctx, cancel := context.WithCancel(u.t.Context())
	defer cancel()
	stream, err := u.Open(ctx, "a", []string{"cat"})
	want.OK(u.t, err)
	u.t.Cleanup(func() { stream.Close() })
	return stream
}

func echoes(t *testing.T, stream io.ReadWriter) {
	t.Helper()
	const sent = "\x00\r\n\x03\xff"
	_, err := io.WriteString(stream, sent)
	want.OK(t, err)
	got := make([]byte, len(sent))
	_, err = io.ReadFull(stream, got)
	want.OK(t, err)
	want.Equal(t, string(got), sent)
}

func TestDialsShareATokenUntilItIsRevoked(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	var dials errgroup.Group
	for range 4 {
		dials.Go(func() error {
			_, err := u.Open(t.Context(), "a", []string{"cat"})
			return err
		})
	}
	want.OK(t, dials.Wait())
	early := u.dial()
	want.Equal(t, u.count(accessRequests), 1)

	echoes(t, u.later().dial())
	echoes(t, u.dial())
	want.Equal(t, u.count(accessRequests), 3)
	echoes(t, early)
}

func TestDialSaysThatTheSandboxIsStopped(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	u.dial()
	want.OK(t, u.Stop(t.Context(), "a"))
	_, err := u.Open(t.Context(), "a", []string{"cat"})
	want.Says(t, err, "the sandbox is stopped")
}

func TestGatewayNeedsAPublishedKey(t *testing.T) {
	u := newUserWithoutEngine(t)
	u.create("a")
	for config, phrase := range map[string]string{
		`{"sshGatewayHostKeys":["` + unknownKey + `"]}`: "not one that Daytona publishes",
		`{}`: "no host key is published",
	} {
		u.cloud.Faults().Inject("/config$", 1, sim.Reply(http.StatusOK, config))
		_, err := u.Open(t.Context(), "a", []string{"cat"})
		want.Says(t, err, phrase)
	}
}

func TestSSHCommand(t *testing.T) {
	got, err := parseSSHAccess("ssh secret@ssh.app.daytona.io", nil)
	want.OK(t, err)
	want.Equal(t, *got, sshAccess{"ssh.app.daytona.io:22", "secret", []string{"SHA256:A1Q6sAQohGVYSNJt8rInS/gjF3Hd0Yp33d0HymhdEV8"}})

	_, err = parseSSHAccess("ssh -o Other=yes secret@gateway.example", []string{unknownKey})
	want.Says(t, err, "not of the form")
	want.Equal(t, strings.Contains(err.Error(), "secret"), false)
}
