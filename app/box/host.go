// Package box creates boxes, connects to them, and takes them through their life until they are destroyed.
//
// Host holds what every job shares. Its methods return one small type for each job, such as Lifecycle and Pruner.
// Connection does the same for a running box. Create, Restore, Enqueue and Watch are plain functions.
package box

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"agentbox/app/box/providers"
	"agentbox/app/box/sshconfig"
	"agentbox/internal/build"
	"agentbox/internal/environ"
	"agentbox/internal/model"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// Host is what every job shares: one user's store, relay and providers.
type Host struct {
	Store     store.Store
	Relay     relay.Client
	Providers *providers.Pool
	// Progress receives notices, and lines about slow steps.
	Progress io.Writer
}

// Open finds the user's agentbox. It starts and contacts nothing.
func Open(progress io.Writer) (*Host, error) {
	state, err := store.Open()
	if err != nil {
		return nil, err
	}
	h := &Host{Store: state, Progress: progress, Providers: &providers.Pool{Store: state, Progress: progress}}
	h.Relay.Start = h.startRelay
	if h.Relay.Socket, err = state.RelaySocket(); err != nil {
		return nil, err
	}
	if h.Relay.Program.Path, err = build.Executable(); err != nil {
		return nil, err
	}
	info, err := os.Stat(h.Relay.Program.Path)
	if err != nil {
		return nil, err
	}
	h.Relay.Program.Modified = info.ModTime()
	return h, nil
}

// InRelay returns the Host of the relay's own process. It acts for each box with the environment that env returns.
func (h *Host) InRelay(env func(id string) []string) *Host {
	client := withoutStarting(h.Relay)
	client.InRelay = true
	pool := &providers.Pool{Store: h.Store, Progress: h.Progress, BoxEnv: env}
	return &Host{Store: h.Store, Relay: client, Providers: pool, Progress: h.Progress}
}

// withoutStarting returns a client that fails with relay.ErrNotRunning instead of starting a relay.
func withoutStarting(client relay.Client) relay.Client {
	client.Start = func() error { return relay.ErrNotRunning }
	return client
}

// Lander lands commits in the user's repositories.
func (h *Host) Lander() teleport.Lander { return teleport.Lander{Store: h.Store, Notice: h.Notice} }

// SSH makes the boxes' OpenSSH configuration.
func (h *Host) SSH() sshconfig.Config {
	return sshconfig.Config{Store: h.Store, Program: h.Relay.Program.Path}
}

// Writer writes to the user's checkouts. It asks the user nothing unless the caller sets it up to.
func (h *Host) Writer() work.Writer { return work.Writer{Store: h.Store, Notice: h.Notice} }

// Notice prints a line for the user, with control characters escaped.
func (h *Host) Notice(format string, args ...any) {
	fmt.Fprintln(h.Progress, text.Block(fmt.Sprintf(format, args...)))
}

// startRelay launches the relay, detached from this terminal and this folder.
func (h *Host) startRelay() error {
	if _, err := h.Store.Dir(); err != nil {
		return err
	}
	log, err := os.OpenFile(h.Store.RelayLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd := exec.Command(h.Relay.Program.Path, "relay", "keep")
	cmd.Dir = "/"
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Leave out model credentials. The relay gets each box's own with the commands about that box.
	env := environ.List(os.Environ())
	for _, api := range model.APIs {
		env = env.Without(api.Variables()...)
	}
	cmd.Env = slices.Concat(env, []string{"AGENTBOX_HOME=" + h.Store.Path()})
	err = cmd.Start()
	if err := errors.Join(err, log.Close()); err != nil {
		return err
	}
	return cmd.Process.Release()
}
