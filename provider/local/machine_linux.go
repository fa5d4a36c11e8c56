package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/provider"
	"agentbox/provider/internal/statefile"
)

// The host's files in a machine's folder. The machine sees none of them.
const (
	settingsFile = "settings.json"
	processFile  = "process.json"
	stoppedFile  = "stopped.json"
	socketFile   = "link.sock"
	bootLogFile  = "boot.log"
)

const maxBootLog = 4096

// privateFolders are the folders that a machine can write and that last as long as it does.
var privateFolders = []struct{ name, box string }{
	{name: "home", box: link.Home},
	{name: "workspace", box: link.Workspace},
	{name: "state", box: link.StateDir},
	{name: "log", box: link.LogDir},
	{name: "tmp", box: "/tmp"},
}

// machine is the folder that holds all of one box.
type machine struct {
	dir string
}

// settings hold what is needed to start a machine again.
type settings struct {
	Hostname string           `json:"hostname"`
	Guest    string           `json:"guest"`
	Programs []program        `json:"programs"`
	Shares   []provider.Share `json:"shares"`
}

func (m machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m machine) make(s settings) error {
	if err := os.MkdirAll(filepath.Dir(m.dir), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		return err
	}
	for _, folder := range privateFolders {
		if err := os.Mkdir(m.path(folder.name), 0o755); err != nil {
			return err
		}
		if startedByRoot() {
			if err := os.Chown(m.path(folder.name), unprivilegedID, unprivilegedID); err != nil {
				return err
			}
		}
	}
	return m.write(settingsFile, s)
}

// inspect reads the state from the kernel, so that a crash cannot leave it wrong.
func (m machine) inspect() (process, provider.State, error) {
	if _, err := os.Stat(m.dir); errors.Is(err, fs.ErrNotExist) {
		return process{}, provider.Missing, nil
	}
	var first process
	err := m.read(processFile, &first)
	// Only a power cut truncates the file, and after one the machine is not running.
	if _, truncated := errors.AsType[*json.SyntaxError](err); truncated || errors.Is(err, fs.ErrNotExist) {
		return process{}, provider.Stopped, nil
	} else if err != nil {
		return process{}, "", err
	}
	now, err := first.status()
	switch {
	case err != nil:
		return process{}, "", err
	case now.ended():
		return process{}, provider.Stopped, nil
	case now.stopped():
		return first, provider.Paused, nil
	}
	return first, provider.Running, nil
}

func (m machine) read(name string, value any) error {
	const maxVersion = 0 // These files have no version.
	return statefile.Read(m.path(name), maxVersion, value)
}

// write replaces a file atomically. It does not sync, which would take longer than a boot.
func (m machine) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(m.path(name+".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(m.path(name+".new"), m.path(name))
}

// withSocketPath calls use with a path to the link's socket that fits in a socket address, however
// long the folder's path is.
func (m machine) withSocketPath(use func(path string) error) error {
	dir, err := os.Open(m.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile))
}

// listen makes the socket on which the guest accepts links.
func (m machine) listen() (socket *os.File, err error) {
	if err := os.RemoveAll(m.path(socketFile)); err != nil {
		return nil, err
	}
	err = m.withSocketPath(func(path string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	return socket, err
}

func (m machine) bootLog() (string, error) {
	tail, err := ondisk.ReadEnd(m.path(bootLogFile), maxBootLog)
	return strings.TrimSpace(string(tail)), err
}

// removeTree deletes a snapshot's folder, or that of a machine that has no processes left.
func removeTree(dir string) error {
	err := os.RemoveAll(dir)
	if errors.Is(err, fs.ErrPermission) {
		if err = makeWritable(os.OpenRoot, dir); err == nil {
			err = os.RemoveAll(dir)
		}
	}
	if err != nil {
		return fmt.Errorf("remove the box's files: %w", err)
	}
	return nil
}

// makeWritable makes every folder below dir writable, such as those of Go's module cache. It follows no link.
func makeWritable(open func(string) (*os.Root, error), dir string) error {
	root, err := open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := root.Chmod(entry.Name(), 0o700); err != nil {
			return err
		}
		if err := makeWritable(root.OpenRoot, entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// lockFolder locks the folder itself, so that there is no lock file to outlive it.
func lockFolder(ctx context.Context, dir string) (io.Closer, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return lock, nil
}
