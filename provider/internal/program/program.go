// Package program reaches a distant place through one of the user's own programs, such as ssh or kubectl.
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
	"sync"
	"syscall"
	"time"
)

const (
	maxComplaint = 4 << 10
	// grace is how long a program has to end by itself, and its children to let go of its output.
	grace = time.Second
)

// Failure is a program that ended badly, in its own words.
type Failure string

func (f Failure) Error() string { return string(f) }

// complaint keeps the end of a program's standard error.
type complaint struct{ end []byte }

func (c *complaint) Write(p []byte) (int, error) {
	c.end = append(c.end, p...)
	c.end = c.end[max(0, len(c.end)-maxComplaint):]
	return len(p), nil
}

func (c *complaint) explain(err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return Failure(cmp.Or(strings.TrimSpace(string(c.end)), err.Error()))
}

// command goes through env, which finds the program on the PATH of the given environment.
func command(ctx context.Context, environ func() []string, argv []string) (*exec.Cmd, *complaint) {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", argv...)
	said := &complaint{}
	if environ != nil {
		cmd.Env = environ()
	}
	cmd.Stderr = said
	cmd.WaitDelay = grace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, said
}

// Run returns what a program prints. A nil environ is this process's.
func Run(ctx context.Context, environ func() []string, input []byte, argv ...string) ([]byte, error) {
	cmd, said := command(ctx, environ, argv)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return output, said.explain(err)
}

// Conn is a program's standard input and output. If the program fails, reading and writing end with its Failure.
type Conn struct {
	net.Conn
	kill    context.CancelFunc
	closing sync.Once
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
	ours := os.NewFile(uintptr(pair[0]), argv[0])
	theirs := os.NewFile(uintptr(pair[1]), argv[0])
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	cmd, said := command(ctx, environ, argv)
	cmd.Stdin = theirs
	cmd.Stdout = theirs
	c := &Conn{Conn: conn, kill: kill, ended: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	go func() {
		c.failure = said.explain(cmd.Wait())
		close(c.ended)
	}()
	return c, nil
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.explain(err)
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.explain(err)
}

func (c *Conn) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		select {
		case <-c.ended:
			return cmp.Or(c.failure, err)
		case <-time.After(2 * grace):
		}
	}
	return err
}

// CloseWrite ends the program's input.
func (c *Conn) CloseWrite() error { return c.Conn.(*net.UnixConn).CloseWrite() }

// Close lets the program pass on the end of its input before it is killed.
func (c *Conn) Close() error {
	c.closing.Do(func() { time.AfterFunc(grace, c.kill) })
	return c.Conn.Close()
}
