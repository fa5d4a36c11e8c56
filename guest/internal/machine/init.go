// Package machine holds what providers run around the box's main process: the init process of a rented machine, a
// container's firewall, and the scrubbing of a checkpoint.
package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"agentbox/guest/internal/proc"
	"agentbox/guest/internal/socket"
	"agentbox/internal/build"
	"agentbox/internal/link"
	"agentbox/internal/link/resumable"
)

const (
	// Living boxes use this path, and the flag --kept below. Both come from an earlier name of the init process.
	initDir    = "/run/agentbox-keeper"
	initSocket = initDir + "/link.sock"
	initLockFD = 3
	maxBootLog = 1 << 20
)

// mainEnvironment is the environment that the default image would give the main process.
var mainEnvironment = []string{
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0", proc.BoxVariable,
}

// Init is a rented machine's init process. Like a container's first process, it runs the box's main process, adopts its
// orphans, and kills them when it exits. It also holds the host's link sessions between connections.
func Init(ctx context.Context) error {
	syscall.CloseOnExec(initLockFD)
	syscall.Umask(0o022)
	if err := errors.Join(adoptOrphans(), trimBootLog()); err != nil {
		return err
	}
	if err := applyHostname(); err != nil {
		slog.Warn("the machine keeps the vendor's host name", "error", err)
	}
	// Processes are left over only if the last init process was killed.
	killLeftovers()
	defer killLeftovers()

	listener, err := socket.Listen(initSocket)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	server := &resumable.Server{Connect: socket.DialLink}
	go func() {
		defer stop()
		err := socket.Serve(ctx, listener, func(ctx context.Context, conn net.Conn) {
			err := serveRequest(ctx, server, conn)
			slog.Debug("connection ended", "reason", err)
		})
		slog.Debug("stopped listening", "reason", err)
	}()
	err = runMain(ctx)
	stop()
	return err
}

func serveRequest(ctx context.Context, server *resumable.Server, conn net.Conn) error {
	defer conn.Close()
	var word string
	if _, err := fmt.Fscanln(conn, &word); err != nil {
		return err
	}
	request, err := resumable.ParseRequest(word)
	if err != nil {
		return err
	}
	return server.Serve(ctx, request, conn)
}

// runMain runs the main process, and reaps orphans until it exits. The main process exits when its standard input closes.
func runMain(ctx context.Context) error {
	self, err := build.Executable()
	if err != nil {
		return err
	}
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	defer stdinWriter.Close()
	defer context.AfterFunc(ctx, func() { _ = stdinWriter.Close() })()

	main, err := syscall.ForkExec(self, []string{self, "boot", "--kept"},
		&syscall.ProcAttr{Env: mainEnvironment, Files: []uintptr{stdin.Fd(), 1, 2}})
	if err != nil {
		return err
	}
	status, err := proc.ReapUntil(main)
	if err != nil {
		return err
	} else if status.Signaled() {
		return fmt.Errorf("the box's main process ended: %s", status.Signal())
	}
	return fmt.Errorf("the box's main process ended with code %d", status.ExitStatus())
}

// killLeftovers kills this process's children, whose children it then adopts, and every process with the box's
// variable. It gives up after five seconds.
func killLeftovers() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		found := false
		all, _ := procfs.AllProcs() // Without /proc, there is nothing to list.
		for _, p := range all {
			// Zombies count too, so that they are reaped.
			stat, err := p.Stat()
			isChild := err == nil && stat.PPID == os.Getpid()
			if isChild || proc.HasBoxVariable(p) {
				found = true
				_ = syscall.Kill(p.PID, syscall.SIGKILL) // It may have exited already.
				_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil)
			}
		}
		if !found {
			return
		}
	}
}

func trimBootLog() error {
	if info, err := os.Stderr.Stat(); err != nil || info.Size() <= maxBootLog {
		return err
	}
	return os.Stderr.Truncate(0)
}

// applyHostname runs at each boot, since vendors reset both the host name and /etc/hosts.
func applyHostname() error {
	name, err := os.ReadFile(link.HostnameFile)
	if err != nil {
		return err
	}
	name = bytes.TrimSpace(name)
	hosts, err := os.ReadFile("/etc/hosts")
	if line := fmt.Appendf(nil, "\n127.0.1.1 %s\n", name); err == nil && !bytes.Contains(hosts, line) {
		// Write in place: the file may be a mount point, which cannot be replaced.
		err = os.WriteFile("/etc/hosts", append(bytes.TrimRight(hosts, "\n"), line...), 0o644)
	}
	if err != nil {
		return err
	}
	return setHostname(name)
}
