package link

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/text"
	"agentbox/internal/trace"
)

// CommandRequest is the SSH session request that carries a Command, so that no shell has to parse it.
const CommandRequest = "command@agentbox"

// Command is a program to run in a box.
type Command struct {
	// Args is the program and its arguments. Empty means the user's login shell.
	Args []string
	// Dir is the working directory. If it is empty or does not exist, the workspace is used.
	Dir string
	// Env is added to the box's environment.
	Env []string
}

// program names the command for --verbose. It leaves out the arguments, which may be a prompt or a secret.
func (c Command) program() string {
	switch {
	case len(c.Args) == 0:
		return "a shell"
	case strings.ContainsAny(c.Args[0], " \t\n=:"):
		return "a command"
	}
	return c.Args[0]
}

// wireCommand holds a Command as bytes, since JSON would alter strings that are not UTF-8.
type wireCommand struct {
	Args [][]byte `json:"args"`
	Dir  []byte   `json:"dir"`
	Env  [][]byte `json:"env"`
}

// MarshalJSON keeps every byte of the command.
func (c Command) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireCommand{Args: text.Convert[[]byte](c.Args), Dir: []byte(c.Dir), Env: text.Convert[[]byte](c.Env)})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (c *Command) UnmarshalJSON(data []byte) error {
	var wire wireCommand
	err := json.Unmarshal(data, &wire)
	*c = Command{Args: text.Convert[string](wire.Args), Dir: string(wire.Dir), Env: text.Convert[string](wire.Env)}
	return err
}

// ErrLost means that the link ended before the box gave its answer.
var ErrLost = errors.New("the link to the box was lost")

// Client runs commands and operations in a box, over one stream that the host opened.
type Client struct {
	*ssh.Client
	stream net.Conn
}

// NewClient starts an SSH client on stream. The client owns the stream from then on.
func NewClient(ctx context.Context, stream net.Conn) (*Client, error) {
	defer context.AfterFunc(ctx, func() { abort(stream) })()

	conn, channels, requests, err := ssh.NewClientConn(stream, "box", &ssh.ClientConfig{
		User: User,
		// No host key is needed: only the box can be at the other end of its link.
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		abort(stream)
		return nil, fmt.Errorf("connect to the box: %w", errors.Join(ctx.Err(), err))
	}
	return &Client{Client: ssh.NewClient(conn, channels, requests), stream: stream}, nil
}

// Client opens a new stream on the host's end of a link.
func (l *Link) Client(ctx context.Context) (*Client, error) {
	stream, err := l.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return NewClient(ctx, stream)
}

// Close ends the client and all of its sessions, even if the box does not respond.
func (c *Client) Close() error {
	abort(c.stream)
	return nil
}

// Session prepares a session that runs command once its Shell method is called.
func (c *Client) Session(command Command) (*ssh.Session, error) {
	trace.Note("link: start %s", command.program())
	payload, err := json.Marshal(command)
	if err != nil {
		return nil, err
	}
	session, err := c.NewSession()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	if _, err := session.SendRequest(CommandRequest, false, payload); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return session, nil
}

// Run runs command without a terminal and returns its exit code. Any of the streams may be nil.
func (c *Client) Run(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	session, err := c.Session(command)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()

	session.Stdin = stdin
	session.Stdout = stdout
	session.Stderr = stderr
	step := trace.Begin("link: wait for %s", command.program())
	startErr := session.Shell()
	if startErr == nil {
		err = session.Wait()
	}
	_ = step.End(cmp.Or(startErr, err))
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	} else if startErr != nil {
		return 0, fmt.Errorf("%w: %w", ErrLost, startErr)
	}
	return ExitCode(err)
}

// ExitCode splits the result of a session's Wait into the command's exit code and a failure of the link.
func ExitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	// Input that the command never read is not a failure.
	if err == nil || errors.Is(err, io.EOF) {
		return 0, nil
	}
	return 0, fmt.Errorf("%w: %w", ErrLost, err)
}
