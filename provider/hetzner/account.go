package hetzner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/pelletier/go-toml/v2"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

const logIn = "run `agentbox hetzner login`"

// credential is a token, and where it comes from.
type credential struct{ token, source string }

// fingerprint stands for the token's project, which the API has no name for.
func (c credential) fingerprint() string {
	return fmt.Sprintf("token-%.8x", sha256.Sum256([]byte("agentbox place "+c.token)))
}

// LoginFields has only the token.
func (h *hetzner) LoginFields() []provider.LoginField {
	return []provider.LoginField{{
		Name:   "token",
		Prompt: "API token with Read & Write (Hetzner Console: your project, Security, API tokens)",
		Secret: true,
	}}
}

// Login cannot tell a read-only token, which shows at the first create.
func (h *hetzner) Login(ctx context.Context, values map[string]string) error {
	d := h.driver
	given := credential{token: strings.TrimSpace(values["token"]), source: "this login"}
	if given.token == "" {
		return errors.New("the token is empty: make one in the Hetzner Console, under Security, API tokens")
	}
	p := d.connect(given, given.fingerprint())
	if _, _, err := p.Server.List(ctx, hcloud.ServerListOpts{ListOpts: p.selecting(labelMachine)}); err != nil {
		return p.explain(ctx, "check the token", err)
	}
	if err := cloud.KeepLogin(d.config, map[string]string{"token": given.token}); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.place = d.config.Place
	return nil
}

// LoginSource contacts nothing.
func (h *hetzner) LoginSource() (string, error) {
	chosen, _, err := h.driver.choose()
	return chosen.source, err
}

// Place is settled by the first token seen, and empty while there is none.
func (d *driver) Place() string {
	_, place, _ := d.choose() // Whatever needs the token reports why there is none.
	return place
}

// choose returns the token that the place is named after, if the user still has it, and else their current one.
func (d *driver) choose() (credential, string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var current credential
	for _, source := range []func() ([]credential, error){d.fromEnvironment, d.fromLogin, d.fromCLI} {
		found, err := source()
		if err != nil && current.token == "" {
			return credential{}, d.place, fmt.Errorf("%w: %w", provider.ErrUnavailable, err)
		}
		for _, candidate := range found {
			current = cmp.Or(current, candidate)
			d.place = cmp.Or(d.place, candidate.fingerprint())
			if candidate.fingerprint() == d.place {
				return candidate, d.place, nil
			}
		}
	}
	if current.token == "" {
		return current, d.place, fmt.Errorf("%w: there is no Hetzner token: %s, or set %s", provider.ErrUnavailable, logIn, tokenVariable)
	}
	return current, d.place, nil
}

func (d *driver) fromEnvironment() ([]credential, error) {
	if token := strings.TrimSpace(d.getenv(tokenVariable)); token != "" {
		return []credential{{token: token, source: tokenVariable}}, nil
	}
	if d.getenv(contextVariable) != "" {
		return d.fromCLI()
	}
	return nil, nil
}

func (d *driver) fromLogin() ([]credential, error) {
	values, err := cloud.KeptLogin(d.config)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, logIn)
	}
	if values["token"] == "" {
		return nil, nil
	}
	return []credential{{token: values["token"], source: cloud.LoginPath(d.config)}}, nil
}

// fromCLI returns the contexts of the hcloud command, the active one first. With none active there are none.
func (d *driver) fromCLI() ([]credential, error) {
	path := d.getenv(configVariable)
	if home := d.getenv("HOME"); path == "" && home != "" {
		path = filepath.Join(home, ".config", "hcloud", "cli.toml")
	}
	var config cliConfig
	if err := cloud.ReadVendorFile(path, decodeTOML, &config); err != nil {
		return nil, fmt.Errorf("%w: mend it, or %s", err, logIn)
	}
	active := cmp.Or(d.getenv(contextVariable), config.Active)
	if active == "" {
		return nil, nil
	}
	var found []credential
	for _, entry := range config.Contexts {
		if token := strings.TrimSpace(entry.Token); token != "" {
			found = append(found, credential{token: token, source: contextSource(entry.Name)})
		}
	}
	i := slices.IndexFunc(found, func(c credential) bool { return c.source == contextSource(active) })
	if i < 0 {
		return nil, fmt.Errorf("%s has no token for %s: see `hcloud context list`, or %s", path, contextSource(active), logIn)
	}
	found[0], found[i] = found[i], found[0]
	return found, nil
}

func contextSource(name string) string { return fmt.Sprintf("the hcloud context %q", name) }

type cliConfig struct {
	Active   string `toml:"active_context"`
	Contexts []struct{ Name, Token string }
}

func decodeTOML(data []byte, into any) error {
	err := toml.Unmarshal(data, into)
	// The parser's own words may quote a token.
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("line %d is not what hcloud writes, which is TOML in UTF-8", line)
	}
	return err
}

// project returns a client for the place. A token that the place is not named after must first show that it is
// for the same project, or a box in another one would look as if it were gone.
func (d *driver) project(ctx context.Context) (*project, error) {
	chosen, place, err := d.choose()
	if err != nil {
		return nil, err
	}
	p := d.connect(chosen, place)
	if chosen.fingerprint() == place {
		return p, nil
	}
	// The proof is kept, since the resources that gave it will go.
	proof := filepath.Join(d.config.Dir, "projects", filepath.Base(place)+"."+chosen.fingerprint())
	if _, err := os.Stat(proof); err == nil {
		return p, nil
	}
	if same, err := p.holdsPlace(ctx); err != nil {
		return nil, p.explain(ctx, "identify the token's project", err)
	} else if !same {
		return nil, fmt.Errorf("%w: the token from %s is not for the Hetzner project that this was made in: %s with a token of that project",
			provider.ErrUnavailable, chosen.source, logIn)
	}
	if err := os.MkdirAll(filepath.Dir(proof), 0o700); err != nil {
		return nil, err
	}
	return p, os.WriteFile(proof, nil, 0o600)
}

// holdsPlace looks for a firewall, which outlasts a server that is deleted by hand, or for a snapshot.
func (p *project) holdsPlace(ctx context.Context) (bool, error) {
	madeThere := p.selecting(labelPlace + "=" + p.place)
	firewalls, _, err := p.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: madeThere})
	if err != nil || len(firewalls) > 0 {
		return err == nil, err
	}
	images, _, err := p.Image.List(ctx, hcloud.ImageListOpts{ListOpts: madeThere})
	return len(images) > 0, err
}
