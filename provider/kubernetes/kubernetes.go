// Package kubernetes makes each machine a volume claim on a cluster, and a pod for as long as it runs.
//
// It drives the user's own kubectl, so every way of logging in works. Where a pod runs is left to the cluster.
package kubernetes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentbox/provider"
	"agentbox/provider/internal/program"
)

// cluster is the provider: one installation's view of one namespace.
type cluster struct {
	config provider.Config
	place  place
	// unusable is why the place is not known.
	unusable error
}

var _ interface {
	provider.Provider
	provider.Diagnoser
	provider.Firewaller
} = (*cluster)(nil)

// Open selects what config.Place names, and for the rest what kubectl would use now.
func Open(config provider.Config) (provider.Provider, error) {
	c := &cluster{config: config}
	c.place, c.unusable = c.settle(config.Place)
	return c, nil
}

func (c *cluster) Place() string { return c.place.String() }

func (c *cluster) Traits() provider.Traits { return provider.Traits{Remote: true, Evicts: true} }

func (c *cluster) Check(ctx context.Context) (string, error) {
	if _, err := c.List(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("the namespace %s of the context %s", c.place.namespace, c.place.context), nil
}

// recipe is the file with a machine's pod, from which each start makes it again.
func (c *cluster) recipe(id string) string { return filepath.Join(c.config.Dir, id+".json") }

func (c *cluster) State(ctx context.Context, id string) (provider.State, error) {
	state, _, err := c.find(ctx, id)
	return state, err
}

// find also returns the machine's pod, if it has one.
func (c *cluster) find(ctx context.Context, id string) (state provider.State, pod *object, err error) {
	objects, err := c.get(ctx, bothKinds, "--selector", c.selector(id))
	state = provider.Missing
	for _, o := range objects {
		if o.Kind == "Pod" {
			pod = &o
		} else if o.Metadata.DeletionTimestamp == "" {
			state = provider.Stopped
		}
	}
	if state == provider.Stopped && pod != nil && !pod.over() && pod.container(boxContainer).Running != nil {
		state = provider.Running
	}
	return state, pod, err
}

func (c *cluster) List(ctx context.Context) (ids []string, err error) {
	objects, err := c.get(ctx, bothKinds, "--selector", labelInstallation+"="+c.config.Installation)
	seen := map[string]bool{}
	for _, o := range objects {
		if id := o.Metadata.Labels[labelBox]; !seen[id] && o.Metadata.Name == objectName(id) {
			ids = append(ids, id)
			seen[id] = true
		}
	}
	return ids, err
}

func (c *cluster) Stop(ctx context.Context, id string) error { return c.remove(ctx, "pods", id) }

func (c *cluster) Start(ctx context.Context, id string) error {
	state, pod, err := c.find(ctx, id)
	switch {
	case err != nil || state == provider.Running:
		return err
	case state == provider.Missing:
		return fmt.Errorf("the volume claim %s is missing", objectName(id))
	case pod != nil && pod.over():
		err = c.Stop(ctx, id)
	}
	if err == nil && (pod == nil || pod.over()) {
		var manifest []byte
		if manifest, err = os.ReadFile(c.recipe(id)); err == nil {
			err = c.submit(ctx, manifest)
		}
	}
	if err == nil {
		err = c.await(ctx, id, nil)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, provider.ErrUnavailable) {
		// A pod that is left waiting could start when no one expects it.
		err = errors.Join(err, c.Stop(ctx, id))
	}
	return err
}

func (c *cluster) Destroy(ctx context.Context, id string) error {
	if err := c.remove(ctx, bothKinds, id); err != nil {
		return err
	}
	if err := c.removePolicy(ctx, id); err != nil {
		return err
	}
	return os.RemoveAll(c.recipe(id))
}

func (c *cluster) remove(ctx context.Context, kinds, id string) error {
	_, err := c.kubectl(ctx, nil, "delete", kinds, "--ignore-not-found", "--selector", c.selector(id))
	return err
}

// Dial waits for the guest's first byte, since only that tells a running machine from any other.
func (c *cluster) Dial(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	conn, err := c.exec(id, boxContainer, guestPath, "link")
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

func (c *cluster) exec(id, container string, command ...string) (*program.Conn, error) {
	return c.open(append([]string{"exec", "--stdin", objectName(id), "--container", container, "--"}, command...)...)
}

func (c *cluster) BootLog(ctx context.Context, id string) (string, error) {
	log, err := c.kubectl(ctx, nil, "logs", objectName(id), "--container", boxContainer, "--tail=20", "--limit-bytes=65536")
	return strings.TrimSpace(string(log)), err
}
