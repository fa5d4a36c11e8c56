// Package program reaches a remote engine or cluster through one of the user's programs, such as ssh or kubectl.
//
// The program has the user's environment and no terminal, as it must work for the relay too.
package program

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"agentbox/internal/text"
	"agentbox/internal/trace"
)

const (
	maxStderr = 4 << 10
	// exitTimeout is how long a program has to exit by itself, and its children to close its output.
	exitTimeout = time.Second
)

// Failure is the error of a program that failed. Its text is the end of the program's standard error.
type Failure string

func (f Failure) Error() string { return string(f) }

// exitError turns the result of waiting for a program into a Failure, or nil.
func exitError(err error, stderr *text.Tail) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return Failure(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
}

// command runs the program through env, so that it is found on the PATH of the given environment.
func command(ctx context.Context, environ func() []string, argv []string) (*exec.Cmd, *text.Tail) {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", argv...)
	stderr := &text.Tail{Limit: maxStderr}
	if environ != nil {
		cmd.Env = environ()
	}
	cmd.Stderr = stderr
	cmd.WaitDelay = exitTimeout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, stderr
}

// Run returns what a program prints. A nil environ is this process's.
func Run(ctx context.Context, environ func() []string, input []byte, argv ...string) ([]byte, error) {
	cmd, stderr := command(ctx, environ, argv)
	cmd.Stdin = bytes.NewReader(input)
	step := trace.Begin("provider: run %s", argv[0])
	output, err := cmd.Output()
	if step.End(err) != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return output, exitError(err, stderr)
}

// Conn is a program's standard input and output. If the program fails, reading and writing end with its Failure.
type Conn struct {
	net.Conn
	kill context.CancelFunc

	ended   chan struct{}
	failure error
}

// Open starts a program, which lives until the connection is closed.
func Open(environ func() []string, argv ...string) (*Conn, error) {
	syscall.ForkLock.RLock() // macOS cannot make a pair that is closed on exec from the start.
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	parentEnd := os.NewFile(uintptr(pair[0]), argv[0])
	childEnd := os.NewFile(uintptr(pair[1]), argv[0])
	defer parentEnd.Close()
	defer childEnd.Close()
	conn, err := net.FileConn(parentEnd)
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	cmd, stderr := command(ctx, environ, argv)
	cmd.Stdin = childEnd
	cmd.Stdout = childEnd
	c := &Conn{Conn: conn, kill: kill, ended: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	go func() {
		c.failure = exitError(cmd.Wait(), stderr)
		close(c.ended)
	}()
	return c, nil
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.withFailure(err)
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.withFailure(err)
}

// withFailure replaces the error of a closed connection with the program's Failure, if it has one.
func (c *Conn) withFailure(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		select {
		case <-c.ended:
			return cmp.Or(c.failure, err)
		case <-time.After(2 * exitTimeout):
		}
	}
	return err
}

// CloseWrite ends the program's input.
func (c *Conn) CloseWrite() error { return c.Conn.(*net.UnixConn).CloseWrite() }

// Close gives the program exitTimeout to forward the end of its input, and then kills it.
func (c *Conn) Close() error {
	time.AfterFunc(exitTimeout, c.kill)
	return c.Conn.Close()
}
