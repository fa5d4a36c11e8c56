// Package box is the life of a box: the one place where the steps of create and destroy stand in order.
package box

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"agentbox/internal/agent"
	"agentbox/internal/build"
	"agentbox/internal/environ"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/relay"
)

// Host is one user's agentbox: their state, their relay and their providers.
type Host struct {
	Store store.Store
	Relay relay.Client
	// Progress receives notices, and lines about slow steps.
	Progress io.Writer

	// callers is set in the relay, where each box has an environment of its own.
	callers func(id string) []string

	// gatheredSetups holds an *agent.Setup for each setupKey.
	gatheredSetups sync.Map

	mu        sync.Mutex
	providers map[providerKey]provider.Provider
}

// Open finds the user's agentbox. It starts and contacts nothing.
func Open(progress io.Writer) (*Host, error) {
	state, err := store.Open()
	if err != nil {
		return nil, err
	}
	h := &Host{Store: state, Progress: progress, providers: map[providerKey]provider.Provider{}}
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

// UseCallers makes this the relay's Host, which acts for each box with the environment of the last command about it.
func (h *Host) UseCallers(env func(id string) []string) {
	h.callers = env
	h.Relay.Within = true
	h.Relay.Start = func() error { return relay.ErrNotRunning }
}

// environ is that of the command that is acting on a box.
func (h *Host) environ(id string) environ.List {
	if h.callers == nil {
		return os.Environ()
	}
	return h.callers(id)
}

// Notice tells the user something in passing.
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
	// A model credential reaches the relay only with the box that it is meant for.
	env := environ.List(os.Environ())
	for _, api := range agent.APIs {
		env = env.Without(api.Variables()...)
	}
	cmd.Env = slices.Concat(env, []string{"AGENTBOX_HOME=" + h.Store.Path()})
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	return cmd.Process.Release()
}
