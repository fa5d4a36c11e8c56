// Package daemon runs the relay in the background, as two processes.
//
// The keeper is small, and holds what must outlive a relay: the listening socket, and the
// environments that commands have handed over, which are secrets and so are never on disk.
// It starts the relay again if it dies, and starts a newer program when the relay makes way for one.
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
	// A relay that dies maxCrashes times, each time within crashWindow of its start, is given up on.
	maxCrashes  = 20
	crashWindow = time.Second
	maxLogSize  = 1 << 20
)

// note is what a relay tells its keeper.
type note struct {
	// Box's environment is now Env.
	Box string   `json:"box,omitempty"`
	Env []string `json:"env,omitempty"`
	// Next is the program to run the next relay with.
	Next string `json:"next,omitempty"`
}

type keeper struct {
	program string
	socket  *os.File
	log     string
	callers map[string][]string
}

// Keep listens on the store's socket and keeps a relay serving it, until the relay is stopped or
// ctx ends. If another keeper is already doing so, it returns at once.
func Keep(ctx context.Context, state store.Store) error {
	path, err := state.RelaySocket()
	if err != nil {
		return err
	}
	unlock, err := claim(ctx, path)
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

	k := keeper{log: state.RelayLog(), callers: map[string][]string{}}
	if k.program, err = build.Executable(); err != nil {
		return err
	}
	if k.socket, err = listener.File(); err != nil {
		return err
	}
	defer k.socket.Close()
	return k.run(ctx)
}

// claim waits out a keeper that is just leaving. It returns no unlock if one is there to stay.
func claim(ctx context.Context, socket string) (unlock func(), err error) {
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

func (k *keeper) run(ctx context.Context) error {
	for crashes := 0; ; {
		started := time.Now()
		handedOver, err := k.runRelay(ctx)
		switch {
		case ctx.Err() != nil, err == nil && !handedOver:
			return nil //nolint:nilerr // A relay that was told to end has not failed.
		case err == nil:
			continue
		case time.Since(started) > crashWindow:
			crashes = 0
		}
		crashes++
		if crashes == maxCrashes {
			return fmt.Errorf("the relay keeps failing: %w", err)
		}
		slog.Warn("the relay died, and is started again", "error", err)
		time.Sleep(time.Duration(crashes) * 10 * time.Millisecond)
	}
}

// runRelay runs one relay. Its standard input stays open for as long as the keeper lives.
func (k *keeper) runRelay(ctx context.Context) (handedOver bool, err error) {
	if info, err := os.Stat(k.log); err == nil && info.Size() > maxLogSize {
		_ = os.Truncate(k.log, 0) // A log that cannot be shortened is no reason to stop.
	}
	cmd := exec.CommandContext(ctx, k.program, "relay", "serve")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{k.socket}
	toRelay, inErr := cmd.StdinPipe()
	fromRelay, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return false, err
	}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	_ = json.NewEncoder(toRelay).Encode(k.callers) // Wait tells why it did not listen.
	for notes := json.NewDecoder(fromRelay); ; {
		var n note
		switch err := notes.Decode(&n); {
		case err != nil:
			return handedOver, cmd.Wait()
		case n.Next != "":
			k.program = n.Next
			handedOver = true
		case n.Env == nil:
			delete(k.callers, n.Box)
		default:
			k.callers[n.Box] = n.Env
		}
	}
}
