package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentbox/internal/build"
	"agentbox/internal/link"
	"agentbox/internal/link/distant"
)

const (
	keeperDir    = "/run/agentbox-keeper"
	keeperSocket = keeperDir + "/link.sock"
	keeperLockFD = 3
	maxBootLog   = 1 << 20
	// boxMark is in the environment of what runs in the box, and of nothing that is the vendor's.
	boxMark = "AGENTBOX=1"
)

// keptEnvironment is what the default image would give the main process.
var keptEnvironment = []string{
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0", boxMark,
}

// keep does for a rented machine what a container's engine and first process would. It runs the main
// process, adopts its orphans, and ends them when it ends. Meanwhile it holds the host's sessions.
func keep(ctx context.Context) error {
	syscall.CloseOnExec(keeperLockFD)
	syscall.Umask(0o022)
	if err := errors.Join(adoptOrphans(), trimBootLog(), os.RemoveAll(keeperSocket)); err != nil {
		return err
	}
	if err := takeHostname(); err != nil {
		slog.Warn("the machine keeps the vendor's host name", "error", err)
	}
	// There are some only if the last keeper was killed.
	endLeftovers()
	defer endLeftovers()

	listener, err := net.Listen("unix", keeperSocket)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	keeper := &distant.Keeper{Connect: dialLink}
	go func() {
		defer stop()
		slog.Debug("stopped listening", "reason", accept(ctx, listener, func(ctx context.Context, conn net.Conn) {
			slog.Debug("connection ended", "reason", serveRequest(ctx, keeper, conn))
		}))
	}()
	err = runKept(ctx)
	stop()
	return err
}

func serveRequest(ctx context.Context, keeper *distant.Keeper, conn net.Conn) error {
	defer conn.Close()
	var word string
	if _, err := fmt.Fscanln(conn, &word); err != nil {
		return err
	}
	request, err := distant.ParseRequest(word)
	if err != nil {
		return err
	}
	return keeper.Serve(ctx, request, conn)
}

// runKept runs the main process, and reaps all else that ends before it.
func runKept(ctx context.Context) error {
	self, err := build.Executable()
	if err != nil {
		return err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	defer held.Close()
	defer context.AfterFunc(ctx, func() { _ = held.Close() })()

	main, err := syscall.ForkExec(self, []string{self, "boot", "--kept"},
		&syscall.ProcAttr{Env: keptEnvironment, Files: []uintptr{lifeline.Fd(), 1, 2}})
	for err == nil || errors.Is(err, syscall.EINTR) {
		var pid int
		var status syscall.WaitStatus
		pid, err = syscall.Wait4(-1, &status, 0, nil)
		if pid == main && status.Signaled() {
			return fmt.Errorf("the box's main process ended: %s", status.Signal())
		} else if pid == main {
			return fmt.Errorf("the box's main process ended with code %d", status.ExitStatus())
		}
	}
	return err
}

// endLeftovers kills this process's children, who leave it theirs, and whatever else has the box's mark.
// It gives up on a process that cannot die.
func endLeftovers() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		found := false
		for _, pid := range processIDs() {
			if isLeftover(pid) {
				found = true
				_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
			}
		}
		if !found {
			return
		}
	}
}

// isLeftover is false for a process that cannot be read.
func isLeftover(pid int) bool {
	return strings.Contains(procFile(pid, "status"), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) || hasBoxMark(pid)
}

func hasBoxMark(pid int) bool {
	return slices.Contains(strings.Split(string(environmentOf(pid)), "\x00"), boxMark)
}

func trimBootLog() error {
	if info, err := os.Stderr.Stat(); err != nil || info.Size() <= maxBootLog {
		return err
	}
	return os.Stderr.Truncate(0)
}

// takeHostname runs at each boot, since vendors reset both the name and the file of hosts.
func takeHostname() error {
	name, err := os.ReadFile(link.HostnameFile)
	if err != nil {
		return err
	}
	name = bytes.TrimSpace(name)
	hosts, err := os.ReadFile("/etc/hosts")
	if line := fmt.Appendf(nil, "\n127.0.1.1 %s\n", name); err == nil && !bytes.Contains(hosts, line) {
		// The file may be a mount, which cannot be replaced.
		err = os.WriteFile("/etc/hosts", append(bytes.TrimRight(hosts, "\n"), line...), 0o644)
	}
	if err != nil {
		return err
	}
	return setHostname(name)
}
