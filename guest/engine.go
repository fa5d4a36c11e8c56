package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

const (
	engineSocket = "/run/docker.sock"
	engineLog    = link.LogDir + "/dockerd.log"
	cgroupRoot   = "/sys/fs/cgroup"
)

// staleEngineFiles remain after the box stops. dockerd would read their pids as those of a running engine.
var staleEngineFiles = []string{engineSocket, "/run/docker.pid", "/run/docker", "/run/containerd"}

// startEngine starts the box's Docker engine in the background, if the box has one. A failure to start only goes to the
// engine's log, since the box is usable without it.
func startEngine() error {
	if os.Getenv("AGENTBOX_ENGINE") != "1" {
		return nil
	}
	if err := os.RemoveAll(engineLog); err != nil {
		return err
	}
	log, err := os.OpenFile(engineLog, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	if err := launchDockerd(log); err != nil {
		slog.Error("start dockerd", "error", err)
		fmt.Fprintln(log, "agentbox: start dockerd:", err)
	}
	return log.Close()
}

func launchDockerd(log *os.File) error {
	dockerd, err := exec.LookPath("dockerd")
	if err != nil {
		return fmt.Errorf("%w: install Docker in the box, then stop and start the box", err)
	}
	for _, path := range staleEngineFiles {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := delegateCgroups(); err != nil {
		return fmt.Errorf("delegate cgroups to the engine: %w", err)
	}
	listener, err := listenForEngine()
	if err != nil {
		return err
	}
	defer listener.Close()

	// Pass the socket as systemd does. That protocol needs dockerd's pid in a variable, hence the shell.
	cmd := exec.Command("/bin/sh", "-c", `LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" --host fd://`, dockerd)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.ExtraFiles = []*os.File{listener}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { slog.Warn("dockerd ended", "reason", cmd.Wait(), "log", engineLog) }()
	return nil
}

// listenForEngine creates the socket before the engine starts, so that an early docker command waits instead of failing.
func listenForEngine() (*os.File, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: engineSocket})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chown(engineSocket, 0, link.UID), os.Chmod(engineSocket, 0o660)); err != nil {
		return nil, err
	}
	return listener.File()
}

// delegateCgroups moves the box's processes into a group of their own: under cgroup v2, a group
// that has processes cannot pass its controllers on.
func delegateCgroups() error {
	controllers, err := ondisk.ReadOptional(cgroupRoot + "/cgroup.controllers")
	if err != nil || controllers == nil {
		return err
	}
	// Only the machine's root cgroup has no type. It also holds processes that are not the box's, so leave it alone.
	if _, err := os.Stat(cgroupRoot + "/cgroup.type"); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(cgroupRoot+"/box", 0o755); err != nil {
		return err
	}
	var enable []byte
	for _, name := range strings.Fields(string(controllers)) {
		enable = fmt.Appendf(enable, "+%s ", name)
	}
	// Retry, because the host's first link may start a process in the old group between the two steps.
	const attempts = 20
	for range attempts {
		if err = moveProcesses(cgroupRoot, cgroupRoot+"/box"); err == nil {
			err = os.WriteFile(cgroupRoot+"/cgroup.subtree_control", enable, 0)
		}
		if !errors.Is(err, syscall.EBUSY) {
			break
		}
	}
	return err
}

func moveProcesses(from, to string) error {
	pids, err := os.ReadFile(from + "/cgroup.procs")
	if err != nil {
		return err
	}
	for _, pid := range strings.Fields(string(pids)) {
		if err := os.WriteFile(to+"/cgroup.procs", []byte(pid), 0); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return nil
}
