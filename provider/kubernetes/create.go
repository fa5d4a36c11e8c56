package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/outage"
)

//go:embed receive.sh
var receiveScript string

// architectures maps what uname says to what Go does.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

func (c *cluster) Create(ctx context.Context, spec provider.Spec) error {
	switch {
	case c.unusable != nil:
		return c.unusable
	case len(spec.Shares) > 0:
		return fmt.Errorf("sharing %s is %w on a cluster", spec.Shares[0].Host, provider.ErrUnsupported)
	case spec.NoRoute:
		return fmt.Errorf("taking the route away is %w on a cluster, which need not enforce a network policy", provider.ErrUnsupported)
	case spec.Engine:
		return fmt.Errorf("a Docker engine in the box is %w on a cluster: use the docker provider", provider.ErrUnsupported)
	}
	return outage.Unmark(c.create(ctx, spec))
}

func (c *cluster) create(ctx context.Context, spec provider.Spec) error {
	claim, claimErr := json.Marshal(c.claim(spec))
	pod, podErr := json.Marshal(c.pod(spec))
	if err := errors.Join(claimErr, podErr, os.MkdirAll(c.config.Dir, 0o700), os.WriteFile(c.recipe(spec.ID), pod, 0o600)); err != nil {
		return err
	}
	hasPolicy := false
	if spec.PublicOnly {
		var err error
		if hasPolicy, err = c.createPolicy(ctx, spec.ID); err != nil {
			return err
		}
	}
	if err := c.submit(ctx, slices.Concat(claim, []byte("\n"), pod)); err != nil {
		return err
	}
	return c.await(ctx, spec.ID, func(pod object) error {
		if hasPolicy {
			if err := c.checkPolicy(ctx, spec, pod.Status.HostIP); err != nil {
				return err
			}
		}
		return c.sendGuest(ctx, spec.ID, startTimeout)
	})
}

// sendGuest puts the guest on the volume, which ends the pod's first container and so starts the box.
func (c *cluster) sendGuest(ctx context.Context, id string, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("kubectl exec did not end within %s", limit))
	defer cancel()
	conn, err := c.exec(id, setupContainer, "bash", "-c", receiveScript)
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
	guest, err := c.config.Guest(cmp.Or(architectures[arch], arch))
	if err != nil {
		return err
	}
	packed, err := cloud.PackGuest(guest.Path)
	if err != nil {
		return fmt.Errorf("read the guest: %w", err)
	}
	if _, err = conn.Write(append(fmt.Appendln(nil, len(packed)), packed...)); err == nil {
		_, err = answers.ReadSlice('\n')
	}
	if err != nil {
		return fmt.Errorf("send the guest to the pod %s: %w", objectName(id), cmp.Or(context.Cause(ctx), err))
	}
	return nil
}
