// Package daemon runs the relay in the background. It mounts the relay's handlers, and handles its events with app/box.
//
// There are two processes. The parent is small, and holds what must outlive a relay: the listening socket, and the
// credentials, which are never written to disk. It restarts the relay if that crashes, and starts a newer program
// when the relay hands over to one.
package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/build"
	"agentbox/internal/store"
)

const (
	// The parent gives up after maxCrashes crashes in a row, each within crashWindow of the relay's start.
	maxCrashes  = 20
	crashWindow = time.Second
	maxLogSize  = 1 << 20
)

// parentMessage is what a relay writes to its parent. The parent may be of an earlier release, so the keys must stay.
type parentMessage struct {
	// Name and Values are an entry of the credentials to save. Nil values delete the entry.
	Name   string   `json:"box,omitempty"`
	Values []string `json:"env,omitempty"`
	// Next is the program that runs the next relay.
	Next string `json:"next,omitempty"`
}

// relayParent is the process that starts and restarts the relay.
type relayParent struct {
	program     string
	socket      *os.File
	log         string
	credentials map[string][]string
}

// RunParent listens on the relay's socket and keeps a relay serving it, until the user stops the relay or ctx ends.
// If another parent is already running, it returns at once.
func RunParent(ctx context.Context) error {
	state, err := store.Open()
	if err != nil {
		return err
	}
	path, err := state.RelaySocket()
	if err != nil {
		return err
	}
	unlock, err := lockSocket(ctx, path)
	if unlock == nil {
		return err
	}
	defer unlock()
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	defer listener.Close()

	p := relayParent{log: state.RelayLog(), credentials: map[string][]string{}}
	if p.program, err = build.Executable(); err != nil {
		return err
	}
	if p.socket, err = listener.File(); err != nil {
		return err
	}
	defer p.socket.Close()
	return p.run(ctx)
}

// lockSocket takes the socket's lock, and waits for a parent that is exiting. If another parent is serving, unlock is nil.
func lockSocket(ctx context.Context, socket string) (unlock func(), err error) {
	dir := filepath.Dir(socket)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, err
	}
	lock := flock.New(socket + ".lock")
	for deadline := time.Now().Add(10 * time.Second); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if locked, err := lock.TryLock(); err != nil {
			return nil, err
		} else if locked {
			return func() { _ = lock.Close() }, nil
		}
		if conn, err := net.Dial("unix", socket); err == nil {
			return nil, conn.Close()
		}
	}
	return nil, fmt.Errorf("another relay holds %s, but does not answer", lock.Path())
}

func (p *relayParent) run(ctx context.Context) error {
	for crashes := 0; ; {
		started := time.Now()
		handedOver, err := p.runRelay(ctx)
		switch {
		case ctx.Err() != nil, err == nil && !handedOver:
			return nil //nolint:nilerr // A relay that was asked to stop has not failed.
		case err == nil:
			continue
		case time.Since(started) > crashWindow:
			crashes = 0
		}
		crashes++
		if crashes == maxCrashes {
			return fmt.Errorf("the relay keeps failing: %w", err)
		}
		slog.Warn("the relay died; restarting it", "error", err)
		time.Sleep(time.Duration(crashes) * 10 * time.Millisecond)
	}
}

// runRelay runs one relay until it exits. The relay's standard input stays open for as long as the parent lives.
func (p *relayParent) runRelay(ctx context.Context) (handedOver bool, err error) {
	if info, err := os.Stat(p.log); err == nil && info.Size() > maxLogSize {
		_ = os.Truncate(p.log, 0) // The relay can run with a long log.
	}
	cmd := exec.CommandContext(ctx, p.program, "relay", "serve")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{p.socket}
	toRelay, inErr := cmd.StdinPipe()
	fromRelay, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return false, err
	}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	_ = json.NewEncoder(toRelay).Encode(p.credentials) // If the relay has exited, Wait returns the reason.
	for messages := json.NewDecoder(fromRelay); ; {
		var message parentMessage
		switch err := messages.Decode(&message); {
		case err != nil:
			return handedOver, cmd.Wait()
		case message.Next != "":
			p.program = message.Next
			handedOver = true
		case message.Values == nil:
			delete(p.credentials, message.Name)
		default:
			p.credentials[message.Name] = message.Values
		}
	}
}
