package terminal_test

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/link"
)

// fixture is a call of Run between a real terminal and an SSH server. The test plays both the user and the box.
type fixture struct {
	t *testing.T
	// user is the side of the terminal that is typed on and looked at. Run has tty.
	user, tty *os.File
	cooked    *term.State

	boxEnd   net.Conn
	sessions <-chan ssh.NewChannel
	requests <-chan *ssh.Request
	box      ssh.Channel

	cancel  context.CancelFunc
	running sync.WaitGroup
	result  terminal.Result
	err     error
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start calls Run against a box that has yet to accept the session.
func start(t *testing.T) *fixture {
	f := &fixture{t: t}
	var err error
	f.user, f.tty, err = pty.Open()
	check(t, err)
	check(t, pty.Setsize(f.user, &pty.Winsize{Cols: 100, Rows: 30}))
	f.cooked, err = term.GetState(int(f.tty.Fd()))
	check(t, err)
	client := f.connect()

	var ctx context.Context
	ctx, f.cancel = context.WithCancel(t.Context())
	options := terminal.Options{In: f.tty, Out: f.tty, Prefix: 1, Command: link.Command{Args: []string{"top"}}}
	f.running.Go(func() { f.result, f.err = terminal.Run(ctx, client, options) })
	t.Cleanup(func() {
		_ = client.Close()
		_ = f.boxEnd.Close()
		_ = f.user.Close()
		f.running.Wait()
		_ = f.tty.Close()
	})
	return f
}

func (f *fixture) connect() *link.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(f.t, err)
	defer listener.Close()
	hostEnd, err := net.Dial("tcp", listener.Addr().String())
	check(f.t, err)
	f.boxEnd, err = listener.Accept()
	check(f.t, err)

	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	check(f.t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	served := make(chan error, 1)
	go func() {
		var err error
		_, f.sessions, _, err = ssh.NewServerConn(f.boxEnd, config)
		served <- err
	}()
	client, err := link.NewClient(f.t.Context(), hostEnd)
	check(f.t, err)
	check(f.t, <-served)
	return client
}

// accept lets the command start, and returns the requests that led up to that.
func (f *fixture) accept() map[string][]byte {
	var err error
	f.box, f.requests, err = (<-f.sessions).Accept()
	check(f.t, err)
	payloads := map[string][]byte{}
	for request := range f.requests {
		payloads[request.Type] = request.Payload
		check(f.t, request.Reply(true, nil))
		if request.Type == "shell" {
			break
		}
	}
	return payloads
}

func (f *fixture) exit(code uint32) {
	_, err := f.box.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{code}))
	check(f.t, err)
	check(f.t, f.box.Close())
}

func (f *fixture) write(w io.Writer, s string) {
	f.t.Helper()
	_, err := io.WriteString(w, s)
	check(f.t, err)
}

// readUntil returns all that r gives up to the first time that it ends in want.
func (f *fixture) readUntil(r io.Reader, want string) string {
	f.t.Helper()
	var got strings.Builder
	for !strings.HasSuffix(got.String(), want) {
		if _, err := io.CopyN(&got, r, 1); err != nil {
			f.t.Fatalf("got %q, want %q: %v", got.String(), want, err)
		}
	}
	return got.String()
}

// finish waits for Run, and checks that the terminal's settings are restored and that nothing still reads it.
func (f *fixture) finish() (terminal.Result, error) {
	f.t.Helper()
	f.running.Wait()
	state, err := term.GetState(int(f.tty.Fd()))
	check(f.t, err)
	if *state != *f.cooked {
		f.t.Errorf("the terminal's settings went from %v to %v", f.cooked, state)
	}
	f.write(f.user, "yes\r")
	f.readUntil(f.tty, "yes\n")
	return f.result, f.err
}
