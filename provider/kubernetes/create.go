package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/outage"
	"agentbox/provider/internal/statefile"
)

//go:embed receive.sh
var receiveScript string

func (c *cluster) Create(ctx context.Context, spec provider.Spec) error {
	switch {
	case c.kubectl.openErr != nil:
		return c.kubectl.openErr
	case len(spec.Shares) > 0:
		return fmt.Errorf("sharing %s is %w on a cluster", spec.Shares[0].Host, provider.ErrUnsupported)
	case spec.NoRoute:
		return fmt.Errorf("removing the network route is %w on a cluster, which need not enforce a network policy", provider.ErrUnsupported)
	case spec.Engine:
		return fmt.Errorf("a Docker engine in the box is %w on a cluster: use the docker provider", provider.ErrUnsupported)
	}
	return outage.Unmark(c.createObjects(ctx, spec))
}

func (c *cluster) createObjects(ctx context.Context, spec provider.Spec) error {
	pod := c.pod(spec)
	if err := statefile.Write(c.podFile(spec.ID), pod); err != nil {
		return err
	}
	hasPolicy := false
	if spec.PublicOnly {
		var err error
		if hasPolicy, err = c.createPolicy(ctx, spec.ID); err != nil {
			return err
		}
	}
	if err := c.kubectl.create(ctx, c.claim(spec), pod); err != nil {
		return err
	}
	return c.awaitStart(ctx, spec.ID, func(pod object) error {
		if hasPolicy {
			if err := c.checkPolicy(ctx, spec, pod.Status.HostIP); err != nil {
				return err
			}
		}
		return c.uploadGuest(ctx, spec.ID, startTimeout)
	})
}

// uploadGuest puts the guest on the volume. The pod's init container then exits, and the box starts.
func (c *cluster) uploadGuest(ctx context.Context, id string, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("kubectl exec did not end within %s", limit))
	defer cancel()
	conn, err := c.kubectl.exec(id, setupContainer, "bash", "-c", receiveScript)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	answers := bufio.NewReader(conn)
	machine, err := answers.ReadSlice('\n')
	if err != nil {
		return fmt.Errorf("reach the pod %s: %w", objectName(id), cmp.Or(context.Cause(ctx), err))
	}
	arch := strings.TrimSpace(string(machine))
	guest, err := c.config.Guest(cmp.Or(cloud.Architectures[arch], arch))
	if err != nil {
		return err
	}
	compressed, err := cloud.CompressGuest(guest.Path)
	if err != nil {
		return fmt.Errorf("read the guest: %w", err)
	}
	if _, err = conn.Write(append(fmt.Appendln(nil, len(compressed)), compressed...)); err == nil {
		_, err = answers.ReadSlice('\n')
	}
	if err != nil {
		return fmt.Errorf("send the guest to the pod %s: %w", objectName(id), cmp.Or(context.Cause(ctx), err))
	}
	return nil
}
