package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// unprivilegedID is the host user and group of a machine that root starts.
	// Neither Debian nor systemd assigns it, whereas "nobody" is shared with daemons, and it fits a 16-bit id map.
	unprivilegedID = 65530
	// stagingDir is hidden only in the mount namespace from which bubblewrap starts.
	stagingDir = "/tmp"
)

func startedByRoot() bool { return os.Geteuid() == 0 }

// onTempThread runs work on a thread that exits afterwards, so work may change what a child process inherits.
func onTempThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		// The main thread cannot exit, and /proc/self shows its namespaces, so use another.
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread()
			done <- onTempThread(work)
			return
		}
		done <- work()
	}()
	return <-done
}

// dropInherited keeps this thread's children from inheriting what namespaces do not isolate: the user's session keyring,
// and files that were already open when this program started.
func dropInherited() error {
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	// If keyrings are missing or forbidden here, the machine cannot use them either.
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("leave the session keyring: %w", err)
	}
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}

// stage lets the unprivileged user reach mount sources inside root's private folders. It moves this thread to a new mount
// namespace, binds each source below stagingDir, and returns the mounts to use instead.
func stage(mounts []mount) ([]mount, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return nil, fmt.Errorf("keep mounts from the host: %w", err)
	}
	// Sources are opened first, as the staging folder may cover them.
	sources := make([]*os.File, len(mounts))
	for i, m := range mounts {
		source, err := os.OpenFile(m.source, unix.O_PATH, 0)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		sources[i] = source
	}
	if err := unix.Mount("tmpfs", stagingDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755,size=64k"); err != nil {
		return nil, fmt.Errorf("mount a staging folder: %w", err)
	}
	staged := slices.Clone(mounts)
	for i, source := range sources {
		staged[i].source = filepath.Join(stagingDir, strconv.Itoa(i))
		if err := bindAt(source, staged[i].source); err != nil {
			return nil, fmt.Errorf("stage %s: %w", source.Name(), err)
		}
	}
	return staged, nil
}

func bindAt(source *os.File, point string) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(point, 0o755)
	} else {
		err = os.WriteFile(point, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), point, "", unix.MS_BIND, "")
}
