package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"agentbox/internal/link"
)

// remote runs a command on a terminal in the box. The box can block any of its steps indefinitely, so it runs in a
// different goroutine than the keyboard, and closing the client ends it.
type remote struct {
	command link.Command
	typed   *backlog
	screen  io.Writer
	// window is the host's terminal, whose size the box's follows.
	window *os.File
	// redraw receives a value when the box should draw its whole screen again.
	redraw <-chan struct{}
}

// run returns the command's exit code, once all its output has reached the screen.
func (r remote) run(client *link.Client) (int, error) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)

	session, err := client.Session(withColour(r.command))
	if err != nil {
		return 0, err
	}
	defer session.Close()
	stdin, err := r.start(session)
	if errors.Is(err, io.EOF) {
		return 0, link.ErrLost
	} else if err != nil {
		return 0, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var sender sync.WaitGroup
	sender.Go(func() { r.send(ctx, session, stdin, resized) })
	defer sender.Wait()
	defer cancel()
	err = session.Wait()
	if _, cutOff := errors.AsType[*ssh.ExitMissingError](err); cutOff {
		return 0, link.ErrLost
	}
	return link.ExitCode(err)
}

func (r remote) start(session *ssh.Session) (io.Writer, error) {
	session.Stdout = r.screen
	session.Stderr = r.screen
	stdin, err := session.StdinPipe()
	if err != nil {
		return nil, err
	}
	columns, rows := size(r.window)
	if err := session.RequestPty(cmp.Or(os.Getenv("TERM"), "xterm-256color"), rows, columns, nil); err != nil {
		return nil, fmt.Errorf("open a terminal in the box: %w", err)
	}
	if err := session.Shell(); err != nil {
		return nil, fmt.Errorf("start the command in the box: %w", err)
	}
	return stdin, nil
}

// send forwards keys and resizes. It can fail only because the session has ended, and Wait reports why.
func (r remote) send(ctx context.Context, session *ssh.Session, stdin io.Writer, resized <-chan os.Signal) {
	for err := error(nil); err == nil; {
		select {
		case <-r.typed.ready:
			_, err = stdin.Write(r.typed.take())
		case <-resized:
			columns, rows := size(r.window)
			err = session.WindowChange(rows, columns)
		case <-r.redraw:
			// Resize and resize back, which is the only way to ask for a redraw without sending a key.
			columns, rows := size(r.window)
			err = errors.Join(session.WindowChange(rows+1, columns), session.WindowChange(rows, columns))
		case <-ctx.Done():
			return
		}
	}
}

// withColour tells the command how many colours the host's terminal has, unless its own Env does.
func withColour(command link.Command) link.Command {
	if colour := os.Getenv("COLORTERM"); colour != "" {
		command.Env = append([]string{"COLORTERM=" + colour}, command.Env...)
	}
	return command
}

// size returns 80 by 24 for a terminal that has no size, as under script(1) or on a serial line.
func size(window *os.File) (columns, rows int) {
	columns, rows, err := term.GetSize(int(window.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}
