package machine

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/term"

	"agentbox/guest/internal/socket"
	"agentbox/internal/build"
	"agentbox/internal/link/distant"
)

// reach is what the host starts, as root, on a rented machine. It joins standard input and output to the
// keeper, which it first starts if the request is for a new session.
func Connect(word string) error {
	request, err := distant.ParseRequest(word)
	if err != nil {
		return err
	}
	if term.IsTerminal(syscall.Stdin) {
		if _, err := term.MakeRaw(syscall.Stdin); err != nil {
			return fmt.Errorf("make the terminal raw: %w", err)
		}
	}
	conn, err := dialInit(request)
	if err != nil && request.Attempt > 0 {
		return reportGone()
	}
	started := false
	for deadline := time.Now().Add(2 * socket.BootTimeout); err != nil; conn, err = dialInit(request) {
		lock, lockErr := lockInit()
		switch {
		case errors.Is(lockErr, syscall.EWOULDBLOCK) && time.Now().Before(deadline):
			// A keeper is on its way in or out.
			time.Sleep(2 * time.Millisecond)
		case lockErr != nil:
			return errors.Join(err, lockErr)
		case started:
			return errors.New("the box's main process ended as soon as it started")
		default:
			if err := errors.Join(startInit(lock), lock.Close()); err != nil {
				return fmt.Errorf("start the box's main process: %w", err)
			}
			started = true
		}
	}
	defer conn.Close()
	// Connections break all the time, and the host knows.
	_ = socket.SpliceStdio(conn)
	return nil
}

// dialInit returns once the keeper has begun to answer, and passes that beginning on.
func dialInit(request distant.Request) (net.Conn, error) {
	conn, err := net.Dial("unix", initSocket)
	if err != nil {
		return nil, err
	}
	if _, err = fmt.Fprintln(conn, request); err == nil {
		_, err = io.CopyN(os.Stdout, conn, 1)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// reportGone waits a little for the host to hang up, since a terminal may lose the last words of a program.
func reportGone() error {
	if _, err := os.Stdout.WriteString(distant.GoneMarker); err != nil {
		return err
	}
	time.AfterFunc(2*time.Second, func() { os.Exit(0) })
	_, _ = io.Copy(io.Discard, os.Stdin)
	return nil
}

// lockInit takes the lock that a keeper holds for life. Unlike a file's content, it is in no snapshot.
func lockInit() (*os.File, error) {
	if err := os.MkdirAll(initDir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(initDir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// startInit leaves it no tie to this process: not its session, its ancestry or its environment.
func startInit(lock *os.File) error {
	self, err := build.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command("/usr/bin/setsid", "--fork", self, "keep")
	cmd.Dir = "/"
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stdout = os.Stderr
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{lock}
	return cmd.Run()
}
