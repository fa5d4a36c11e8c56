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
	"agentbox/internal/link/resumable"
)

// Connect is what the host runs, as root, on a rented machine. It connects standard input and output to the init
// process. For a new session, it starts that process if none is running.
func Connect(word string) error {
	request, err := resumable.ParseRequest(word)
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
			// Another init process is starting or exiting.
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
	// A broken connection is normal, and the host reconnects.
	_ = socket.SpliceStdio(conn)
	return nil
}

// dialInit sends the request to the init process. It waits for the first byte of the reply, and copies that to standard output.
func dialInit(request resumable.Request) (net.Conn, error) {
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

// reportGone tells the host that its session has ended. It then waits briefly for the host to disconnect, since a
// terminal may drop the last output of a program that exits.
func reportGone() error {
	if _, err := os.Stdout.WriteString(resumable.GoneMarker); err != nil {
		return err
	}
	time.AfterFunc(2*time.Second, func() { os.Exit(0) })
	_, _ = io.Copy(io.Discard, os.Stdin)
	return nil
}

// lockInit takes the lock that the init process holds while it runs. Unlike a pid file, a lock does not end up in a
// disk snapshot.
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

// startInit starts the init process as a daemon, with its own session, no parent and an empty environment.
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
