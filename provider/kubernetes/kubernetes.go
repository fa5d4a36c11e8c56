// Package kubernetes makes each machine a volume claim on a cluster, and a pod for as long as it runs.
//
// It drives the user's own kubectl, so every way of logging in works. Where a pod runs is left to the cluster.
package kubernetes

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

// cluster is the provider, for one installation in one namespace.
type cluster struct {
	config  provider.Config
	kubectl kubectl
	// probeInterval is the time between two probes of a new NetworkPolicy.
	probeInterval time.Duration
}

var _ interface {
	provider.Provider
	provider.Diagnoser
	provider.Firewaller
} = (*cluster)(nil)

// Open selects the namespace that config.Place names. kubectl's current settings fill in what that leaves out.
func Open(config provider.Config) (provider.Provider, error) {
	k := kubectl{config: config}
	k.place, k.openErr = k.resolvePlace(config.Place)
	return &cluster{config: config, kubectl: k, probeInterval: 500 * time.Millisecond}, nil
}

func (c *cluster) Place() string { return c.kubectl.place.String() }

func (c *cluster) Traits() provider.Traits { return provider.Traits{Remote: true, Evicts: true} }

func (c *cluster) Check(ctx context.Context) (string, error) {
	if _, err := c.List(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("the namespace %s of the context %s", c.kubectl.place.namespace, c.kubectl.place.context), nil
}

// podFile stores the manifest of a machine's pod, from which each start creates it again.
func (c *cluster) podFile(id string) string { return filepath.Join(c.config.Dir, id+".json") }

func (c *cluster) State(ctx context.Context, id string) (provider.State, error) {
	state, _, err := c.find(ctx, id)
	return state, err
}

// find also returns the machine's pod, if it has one.
func (c *cluster) find(ctx context.Context, id string) (state provider.State, pod *object, err error) {
	objects, err := c.kubectl.get(ctx, bothKinds, "--selector", c.kubectl.selector(id))
	state = provider.Missing
	for _, o := range objects {
		if o.Kind == "Pod" {
			pod = &o
		} else if o.Metadata.DeletionTimestamp == "" {
			state = provider.Stopped
		}
	}
	if state == provider.Stopped && pod != nil && !pod.finished() && pod.container(boxContainer).Running != nil {
		state = provider.Running
	}
	return state, pod, err
}

func (c *cluster) List(ctx context.Context) (ids []string, err error) {
	objects, err := c.kubectl.get(ctx, bothKinds, "--selector", labelInstallation+"="+c.config.Installation)
	for _, o := range objects {
		if id := o.Metadata.Labels[labelBox]; o.Metadata.Name == objectName(id) {
			ids = append(ids, id)
		}
	}
	return cloud.SortedSet(ids), err
}

func (c *cluster) Stop(ctx context.Context, id string) error {
	return c.kubectl.delete(ctx, "pods", id)
}

func (c *cluster) Start(ctx context.Context, id string) error {
	state, pod, err := c.find(ctx, id)
	switch {
	case err != nil || state == provider.Running:
		return err
	case state == provider.Missing:
		return fmt.Errorf("the volume claim %s is missing", objectName(id))
	case pod != nil && pod.finished():
		err = c.Stop(ctx, id)
	}
	if err == nil && (pod == nil || pod.finished()) {
		var manifest []byte
		if manifest, err = os.ReadFile(c.podFile(id)); err == nil {
			err = c.kubectl.create(ctx, json.RawMessage(manifest))
		}
	}
	if err == nil {
		err = c.awaitStart(ctx, id, nil)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, provider.ErrUnavailable) {
		// Delete the pending pod, which could otherwise start later, unexpectedly.
		err = errors.Join(err, c.Stop(ctx, id))
	}
	return err
}

func (c *cluster) Destroy(ctx context.Context, id string) error {
	if err := c.kubectl.delete(ctx, bothKinds, id); err != nil {
		return err
	}
	if err := c.removePolicy(ctx, id); err != nil {
		return err
	}
	return os.RemoveAll(c.podFile(id))
}

// Dial waits for the guest's first byte, since only that shows that the machine runs.
func (c *cluster) Dial(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	conn, err := c.kubectl.exec(id, boxContainer, guestPath, "link")
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	greeting := bufio.NewReader(conn)
	if _, err := greeting.Peek(1); err != nil {
		return nil, errors.Join(fmt.Errorf("reach the pod %s: %w", objectName(id), err), context.Cause(ctx), conn.Close())
	}
	return struct {
		io.Reader
		io.WriteCloser
	}{Reader: greeting, WriteCloser: conn}, nil
}

func (c *cluster) BootLog(ctx context.Context, id string) (string, error) {
	log, err := c.kubectl.run(ctx, nil, "logs", objectName(id), "--container", boxContainer, "--tail=20", "--limit-bytes=65536")
	return strings.TrimSpace(string(log)), err
}
