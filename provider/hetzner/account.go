package hetzner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

const loginHint = "run `agentbox hetzner login`"

// LoginFields has only the token.
func (h *hetzner) LoginFields() []provider.LoginField {
	return []provider.LoginField{{
		Name:   "token",
		Prompt: "API token with Read & Write (Hetzner Console: your project, Security, API tokens)",
		Secret: true,
	}}
}

// Login cannot detect a read-only token. That shows at the first create.
func (h *hetzner) Login(ctx context.Context, values map[string]string) error {
	d := h.driver
	given := credential{token: strings.TrimSpace(values["token"]), source: "this login"}
	if given.token == "" {
		return errors.New("the token is empty: make one in the Hetzner Console, under Security, API tokens")
	}
	p := d.newClient(given, given.fingerprint())
	if _, _, err := p.Server.List(ctx, hcloud.ServerListOpts{ListOpts: p.selector(labelMachine)}); err != nil {
		return p.explain(ctx, "check the token", err)
	}
	if err := cloud.SaveLogin(d.config, map[string]string{"token": given.token}); err != nil {
		return err
	}
	d.tokens.mu.Lock()
	defer d.tokens.mu.Unlock()
	d.tokens.place = d.config.Place
	return nil
}

// LoginSource makes no request.
func (h *hetzner) LoginSource() (string, error) {
	chosen, _, err := h.driver.tokens.choose()
	return chosen.source, err
}

// Place is the fingerprint of the first token found, and empty while there is none.
func (d *driver) Place() string {
	_, place, _ := d.tokens.choose() // Whatever needs the token reports why there is none.
	return place
}

// project returns a client for the place. Any token but the place's own is first checked to be for the same project,
// because in another project the box would appear to be missing.
func (d *driver) project(ctx context.Context) (*project, error) {
	chosen, place, err := d.tokens.choose()
	if err != nil {
		return nil, err
	}
	p := d.newClient(chosen, place)
	if chosen.fingerprint() == place {
		return p, nil
	}
	// Cache the result in a marker file, since the resources that show it may be deleted.
	marker := filepath.Join(d.config.Dir, "projects", filepath.Base(place)+"."+chosen.fingerprint())
	if _, err := os.Stat(marker); err == nil {
		return p, nil
	}
	same, err := p.hasResourcesOfPlace(ctx)
	if err != nil {
		return nil, p.explain(ctx, "identify the token's project", err)
	}
	if !same {
		return nil, fmt.Errorf("%w: the token from %s is not for the Hetzner project that this was made in: %s with a token of that project",
			provider.ErrUnavailable, chosen.source, loginHint)
	}
	if err := os.MkdirAll(filepath.Dir(marker), 0o700); err != nil {
		return nil, err
	}
	return p, os.WriteFile(marker, nil, 0o600)
}

// hasResourcesOfPlace looks for a firewall, which remains when a server is deleted by hand, or for a snapshot.
func (p *project) hasResourcesOfPlace(ctx context.Context) (bool, error) {
	inPlace := p.selector(labelPlace + "=" + p.place)
	firewalls, _, err := p.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: inPlace})
	if err != nil || len(firewalls) > 0 {
		return err == nil, err
	}
	images, _, err := p.Image.List(ctx, hcloud.ImageListOpts{ListOpts: inPlace})
	return len(images) > 0, err
}
