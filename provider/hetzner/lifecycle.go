package hetzner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

var errNoServer = errors.New("the server does not exist at Hetzner")

func (p *project) machineSelector(id string) hcloud.ListOpts {
	return p.selector(labelMachine + "=" + id)
}

// server fails with errNoServer if the server does not exist, or is being deleted.
func (p *project) server(ctx context.Context, id string) (*hcloud.Server, error) {
	servers, err := p.Server.AllWithOpts(ctx, hcloud.ServerListOpts{ListOpts: p.machineSelector(id)})
	if err != nil {
		return nil, p.explain(ctx, "find the server", err)
	}
	if len(servers) == 0 || servers[0].Status == hcloud.ServerStatusDeleting {
		return nil, errNoServer
	}
	return servers[0], nil
}

func (d *driver) server(ctx context.Context, id string) (*project, *hcloud.Server, error) {
	p, err := d.project(ctx)
	if err != nil {
		return nil, nil, err
	}
	server, err := p.server(ctx, id)
	return p, server, err
}

func (p *project) awaitStatus(ctx context.Context, id string, limit time.Duration, want ...hcloud.ServerStatus) (server *hcloud.Server, err error) {
	err = poll(ctx, limit, func() (bool, error) {
		server, err = p.server(ctx, id)
		return err == nil && slices.Contains(want, server.Status), err
	})
	if errors.Is(err, errTimeout) {
		err = fmt.Errorf("the server is still %s: %w: look at it in the Hetzner Console", server.Status, err)
	}
	return server, err
}

func (d *driver) State(ctx context.Context, id string) (provider.State, error) {
	_, server, err := d.server(ctx, id)
	switch {
	case errors.Is(err, errNoServer):
		return provider.Missing, nil
	case err != nil:
		return "", err
	case server.Status == hcloud.ServerStatusOff || server.Status == hcloud.ServerStatusStopping:
		return provider.Stopped, nil
	}
	return provider.Running, nil
}

type powerAction func(context.Context, *hcloud.Server) (*hcloud.Action, *hcloud.Response, error)

// runAction runs one of a server's power actions, and waits for it. They are safe to retry.
func (p *project) runAction(ctx context.Context, server *hcloud.Server, request powerAction) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	action, err := createOnce(ctx, func(ctx context.Context) (*hcloud.Action, error) {
		action, _, err := request(ctx, server)
		return action, err
	}, func() ([]*hcloud.Action, error) { return nil, nil })
	if err != nil {
		return err
	}
	return p.Action.WaitFor(ctx, action)
}

// Stop cuts the power after shutdownTimeout. The shutdown action only presses the power button, which a server may ignore.
func (d *driver) Stop(ctx context.Context, id string) error {
	p, server, err := d.server(ctx, id)
	if err != nil || server.Status == hcloud.ServerStatusOff {
		return err
	}
	d.idle.drop(id)
	if err := p.runAction(ctx, server, p.Server.Shutdown); err != nil {
		return p.explain(ctx, "shut the server down", err)
	}
	if _, err := p.awaitStatus(ctx, id, d.shutdownTimeout, hcloud.ServerStatusOff); !errors.Is(err, errTimeout) {
		return err
	}
	return p.explain(ctx, "cut the server's power", p.runAction(ctx, server, p.Server.Poweroff))
}

func (d *driver) Start(ctx context.Context, id string) error {
	p, err := d.project(ctx)
	if err != nil {
		return err
	}
	server, err := p.awaitStatus(ctx, id, serverTimeout, hcloud.ServerStatusOff, hcloud.ServerStatusRunning)
	if err != nil {
		return err
	}
	if server.Status == hcloud.ServerStatusOff {
		if err := p.runAction(ctx, server, p.Server.Poweron); err != nil {
			return p.explain(ctx, "start the server", err)
		}
	}
	return d.awaitSSH(ctx, id, server)
}

// resources are those of one machine, or of all.
type resources struct {
	servers   []*hcloud.Server
	keys      []*hcloud.SSHKey
	firewalls []*hcloud.Firewall
}

func (p *project) resources(ctx context.Context, which hcloud.ListOpts) (found resources, err error) {
	found.servers, err = p.Server.AllWithOpts(ctx, hcloud.ServerListOpts{ListOpts: which})
	if err == nil {
		found.keys, err = p.SSHKey.AllWithOpts(ctx, hcloud.SSHKeyListOpts{ListOpts: which})
	}
	if err == nil {
		found.firewalls, err = p.Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: which})
	}
	return found, p.explain(ctx, "list servers, keys and firewalls", err)
}

// Destroy deletes the server first, since it bills. It keeps the SSH credentials until the server is gone.
func (d *driver) Destroy(ctx context.Context, id string) error {
	p, err := d.project(ctx)
	if err != nil {
		return err
	}
	found, err := p.resources(ctx, p.machineSelector(id))
	if err != nil {
		return err
	}
	d.idle.drop(id)
	for _, server := range found.servers {
		if err := p.deleteServer(ctx, server); err != nil {
			return p.explain(ctx, "delete the server "+server.Name, err)
		}
	}
	for _, key := range found.keys {
		if err := deleteResource(ctx, func() (*hcloud.Response, error) { return p.SSHKey.Delete(ctx, key) }); err != nil {
			return p.explain(ctx, "delete the SSH key "+key.Name, err)
		}
	}
	for _, firewall := range found.firewalls {
		if err := deleteResource(ctx, func() (*hcloud.Response, error) { return p.Firewall.Delete(ctx, firewall) }); err != nil {
			return p.explain(ctx, "delete the firewall "+firewall.Name, err)
		}
	}
	return d.access.remove(id)
}

// deleteServer polls the server rather than the action, whose id is unknown if the reply is lost.
func (p *project) deleteServer(ctx context.Context, server *hcloud.Server) error {
	err := deleteResource(ctx, func() (*hcloud.Response, error) {
		_, response, err := p.Server.DeleteWithResult(ctx, server)
		return response, err
	})
	if err != nil {
		return err
	}
	return poll(ctx, serverTimeout, func() (bool, error) {
		left, _, err := p.Server.GetByID(ctx, server.ID)
		return left == nil, err
	})
}

func (d *driver) List(ctx context.Context) ([]string, error) {
	p, err := d.project(ctx)
	if err != nil {
		return nil, err
	}
	found, err := p.resources(ctx, p.selector(labelMachine))
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, server := range found.servers {
		ids = append(ids, server.Labels[labelMachine])
	}
	for _, key := range found.keys {
		ids = append(ids, key.Labels[labelMachine])
	}
	for _, firewall := range found.firewalls {
		ids = append(ids, firewall.Labels[labelMachine])
	}
	return cloud.SortedSet(ids), nil
}
