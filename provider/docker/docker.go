// Package docker makes each machine a container on a Docker engine.
//
// Unless it runs an engine of its own, a container has no added capabilities and sees nothing of the
// host but its shares. Its files live in its own layer, and the guest comes from a read-only volume,
// so that no create has to copy it.
package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/docker/docker/client"
	"github.com/gofrs/flock"

	"agentbox/provider"
	"agentbox/provider/internal/outage"
	"agentbox/provider/internal/program"
)

// The labels on what this package makes.
const (
	labelInstallation = "agentbox.installation"
	labelBox          = "agentbox.box"
	labelSnapshot     = "agentbox.snapshot"
	labelBase         = "agentbox.snapshot.base"
	labelHelper       = "agentbox.helper"
	labelArch         = "agentbox.guest.arch"
	labelSerial       = "agentbox.guest.serial"
)

const (
	pingTimeout = 10 * time.Second
	// settleTimeout bounds the requests that are seen through even when their caller has given up.
	settleTimeout = 2 * time.Minute
)

// engine is the provider: one installation's view of one Docker engine.
type engine struct {
	config   provider.Config
	endpoint endpoint
	api      *client.Client
	// unusable is why api is nil.
	unusable error
	reached  atomic.Bool
	frozen   atomic.Pointer[freezing]
}

var _ interface {
	provider.Provider
	provider.Pauser
	provider.Firewaller
	provider.Preparer
	provider.Diagnoser
	provider.Sweeper
	provider.Snapshotter
} = (*engine)(nil)

// Open selects the engine in config.Place, or else the one that the docker command would use.
// Settings that lead to no engine are reported on first use, like an engine that does not answer.
func Open(config provider.Config) (provider.Provider, error) {
	e := &engine{config: config}
	var err error
	if config.Place != "" {
		e.endpoint, err = parsePlace(config.Place)
	} else {
		e.endpoint, err = discover()
	}
	if err == nil {
		e.api, err = e.endpoint.client(config.Environ)
	}
	if err != nil {
		e.unusable = outage.Mark(err)
	}
	return e, nil
}

func (e *engine) Place() string { return e.endpoint.place() }

func (e *engine) Traits() provider.Traits {
	return provider.Traits{HostDisk: e.endpoint.isSocket(), Remote: !e.endpoint.isSocket(), Isolates: true}
}

func (e *engine) Check(ctx context.Context) (string, error) {
	if err := e.reach(ctx); err != nil {
		return "", err
	}
	version, err := e.api.ServerVersion(ctx)
	if err != nil {
		return "", e.failed("ask the engine for its version", err)
	}
	return fmt.Sprintf("Docker %s (%s/%s) at %s", version.Version, version.Os, version.Arch, e.endpoint.host), nil
}

// reach comes before any use of api. The first time, it agrees on an API version with the engine.
func (e *engine) reach(ctx context.Context) error {
	if e.unusable != nil || e.reached.Load() {
		return e.unusable
	}
	limited, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()

	ping, err := e.api.Ping(limited)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return e.silent(err)
	case ping.OSType == "windows":
		return outage.Mark(fmt.Errorf("the Docker engine at %s runs Windows containers: switch it to Linux containers", e.endpoint.host))
	}
	e.api.NegotiateAPIVersionPing(ping)
	e.reached.Store(true)
	return nil
}

// failed wraps the error of a request, if there is one, with what was being done.
func (e *engine) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	if _, lost := errors.AsType[program.Failure](err); lost || client.IsErrConnectionFailed(err) {
		err = e.silent(err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// silent explains an engine that did not answer.
func (e *engine) silent(cause error) error {
	const advice = "start Docker, or choose another engine with `docker context use` or DOCKER_HOST"
	host := e.endpoint.host
	switch said, failed := errors.AsType[program.Failure](cause); {
	case failed:
		cause = fmt.Errorf("no Docker engine answers at %s: %w\nssh must log in there with no question, as a user who may run docker", host, said)
	case e.endpoint.isSSH() && errors.Is(cause, context.DeadlineExceeded):
		cause = fmt.Errorf("the Docker engine at %s did not answer within %s: try ssh by hand", host, pingTimeout)
	case errors.Is(cause, os.ErrPermission):
		cause = fmt.Errorf("you may not use the Docker engine at %s: run `sudo usermod -aG docker $USER` and log in again", host)
	case errors.Is(cause, context.DeadlineExceeded):
		cause = fmt.Errorf("the Docker engine at %s did not answer within %s: restart Docker", host, pingTimeout)
	case e.endpoint.isSocket() && client.IsErrConnectionFailed(cause):
		cause = fmt.Errorf("no Docker engine answers at %s: %s", host, advice)
	default:
		cause = fmt.Errorf("no Docker engine answers at %s (%w): %s", host, cause, advice)
	}
	return outage.Mark(cause)
}

// exclusively runs work while no other process of this installation runs work of that name.
// The notice, if any, is shown when that means waiting.
func (e *engine) exclusively(ctx context.Context, name, notice string, work func() error) error {
	if err := os.MkdirAll(e.config.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(e.lockPath(name))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if notice != "" {
			fmt.Fprintln(e.config.Progress, notice)
		}
		_, err = lock.TryLockContext(ctx, 2*time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return errors.Join(work(), lock.Unlock())
}

func (e *engine) lockPath(name string) string { return filepath.Join(e.config.Dir, name+".lock") }

// settled is for a request that makes something. The engine would finish an abandoned one anyway,
// possibly after the clean-up had found nothing to remove.
func settled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
}
