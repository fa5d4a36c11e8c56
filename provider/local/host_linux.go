package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/provider"
	"agentbox/provider/internal/outage"
)

// host is the provider: one installation's machines on this computer.
type host struct {
	config provider.Config
}

var _ interface {
	provider.Provider
	provider.Pauser
	provider.Diagnoser
	provider.Sweeper
	provider.Snapshotter
} = (*host)(nil)

// Open returns the provider whose machines live under config.Dir.
func Open(config provider.Config) (provider.Provider, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the local provider's folder: %w", err)
	}
	config.Dir = dir
	return &host{config: config}, nil
}

func (h *host) Place() string           { return place }
func (h *host) Traits() provider.Traits { return traits }

func (h *host) Create(ctx context.Context, spec provider.Spec) error {
	if err := checkSpec(spec); err != nil {
		return err
	}
	if _, err := findBubblewrap(); err != nil {
		return err
	}
	guest, err := h.config.Guest(runtime.GOARCH)
	if err != nil {
		return fmt.Errorf("find the guest: %w", err)
	}
	m, err := h.machine(spec.ID)
	if err != nil {
		return err
	}
	err = m.make(settings{Hostname: spec.Hostname(), Guest: guest.Hash, Programs: findPrograms(spec.Programs), Shares: spec.Shares})
	if err != nil {
		return fmt.Errorf("make the box's folder: %w", err)
	}
	if err := h.cacheGuest(ctx, guest); err != nil {
		return fmt.Errorf("copy the guest: %w", err)
	}
	if spec.Snapshot != "" {
		if err := h.restore(ctx, spec.Snapshot, m); err != nil {
			return err
		}
	}
	err = h.Start(ctx, spec.ID)
	if errors.Is(err, provider.ErrUnavailable) {
		// ErrUnavailable tells the caller that there is nothing to destroy, so remove the folder here.
		if removeErr := removeTree(m.dir); removeErr != nil {
			return errors.Join(outage.Unmark(err), removeErr)
		}
	}
	return err
}

func checkSpec(spec provider.Spec) error {
	refuse := func(flag, reason string) error {
		return fmt.Errorf("%s is %w by the local provider, which %s: leave it out, or pass --provider docker",
			flag, provider.ErrUnsupported, reason)
	}
	switch {
	case spec.Image != "":
		return refuse("--image", "runs the host's own programs")
	case spec.Engine:
		return refuse("--docker", "gives a box no root to run an engine as")
	case spec.MemoryMiB != 0:
		return refuse("--memory", "cannot enforce limits")
	case spec.CPUs != 0:
		return refuse("--cpus", "cannot enforce limits")
	}
	// Bubblewrap creates mount points while it can still see the host's files, so their paths must not be in a
	// folder that the box can write.
	for _, share := range spec.Shares {
		for _, folder := range privateFolders {
			if ondisk.Within(folder.box, share.Box) {
				return refuse("a share at "+share.Box, "mounts nothing below "+folder.box)
			}
		}
	}
	return nil
}

func (h *host) State(_ context.Context, id string) (provider.State, error) {
	m, err := h.machine(id)
	if err != nil {
		return "", err
	}
	_, state, err := m.inspect()
	return state, err
}

func (h *host) Dial(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	m, err := h.machine(id)
	if err != nil {
		return nil, err
	}
	_, state, err := m.inspect()
	if err != nil {
		return nil, err
	}
	if state != provider.Running {
		return nil, wrongStateError{state: state}
	}
	var conn net.Conn
	err = m.withSocketPath(func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reach the guest: %w", err)
	}
	return conn, nil
}

func (h *host) Start(ctx context.Context, id string) error {
	return h.withLock(ctx, id, func(m machine, _ process, state provider.State) error {
		if state != provider.Stopped {
			return nil
		}
		return h.boot(ctx, m)
	})
}

func (h *host) Stop(ctx context.Context, id string) error {
	return h.withLock(ctx, id, func(_ machine, first process, state provider.State) error {
		if state == provider.Stopped {
			return nil
		}
		return shutDown(ctx, first, state)
	})
}

func (h *host) Destroy(ctx context.Context, id string) error {
	err := h.withLock(ctx, id, func(m machine, first process, state provider.State) error {
		if state != provider.Stopped {
			if err := kill(ctx, first); err != nil {
				return err
			}
		}
		return removeTree(m.dir)
	})
	if errors.Is(err, wrongStateError{state: provider.Missing}) {
		return nil
	}
	return err
}

func (h *host) List(context.Context) ([]string, error) {
	entries, err := os.ReadDir(h.config.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list local boxes: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && validID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

func (h *host) BootLog(_ context.Context, id string) (string, error) {
	m, err := h.machine(id)
	if err != nil {
		return "", err
	}
	return m.bootLog()
}

// withLock calls do on an existing machine while it holds the machine's lock.
// It passes the machine's first process, which is the zero value if the machine is stopped.
func (h *host) withLock(ctx context.Context, id string, do func(m machine, first process, state provider.State) error) error {
	m, err := h.machine(id)
	if err != nil {
		return err
	}
	lock, err := lockFolder(ctx, m.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return wrongStateError{state: provider.Missing}
	} else if err != nil {
		return err
	}
	defer lock.Close()

	first, state, err := m.inspect()
	if err != nil {
		return err
	}
	if state == provider.Missing {
		return wrongStateError{state: state}
	}
	return do(m, first, state)
}

func (h *host) machine(id string) (machine, error) {
	if !validID(id) {
		return machine{}, fmt.Errorf("%q is not the id of a box", id)
	}
	return machine{dir: filepath.Join(h.config.Dir, id)}, nil
}

// validID keeps a machine's folder directly inside Config.Dir, and apart from the provider's own.
func validID(id string) bool {
	return id != "" && id[0] != '.' && !strings.Contains(id, "/")
}

type wrongStateError struct{ state provider.State }

func (e wrongStateError) Error() string { return "the sandbox is " + string(e.state) }
