package hetzner

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
)

// tokenFinder finds the user's API token.
type tokenFinder struct {
	config provider.Config
	mu     sync.Mutex
	// place is config.Place, or else the fingerprint of the first token found.
	place string
}

// credential is a token, and where it comes from.
type credential struct{ token, source string }

// fingerprint identifies the token's project, since the API gives a project no name.
func (c credential) fingerprint() string {
	return fmt.Sprintf("token-%.8x", sha256.Sum256([]byte("agentbox place "+c.token)))
}

// choose returns a token and the place.
// The token is the one that the place was made with, if the user still has it, or else their current one.
func (f *tokenFinder) choose() (credential, string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var current credential
	for _, source := range []func() ([]credential, error){f.fromEnvironment, f.fromLogin, f.fromCLI} {
		found, err := source()
		if err != nil && current.token == "" {
			return credential{}, f.place, fmt.Errorf("%w: %w", provider.ErrUnavailable, err)
		}
		for _, candidate := range found {
			current = cmp.Or(current, candidate)
			f.place = cmp.Or(f.place, candidate.fingerprint())
			if candidate.fingerprint() == f.place {
				return candidate, f.place, nil
			}
		}
	}
	if current.token == "" {
		return current, f.place, fmt.Errorf("%w: there is no Hetzner token: %s, or set %s", provider.ErrUnavailable, loginHint, tokenVariable)
	}
	return current, f.place, nil
}

func (f *tokenFinder) fromEnvironment() ([]credential, error) {
	if token := strings.TrimSpace(cloud.Getenv(f.config, tokenVariable)); token != "" {
		return []credential{{token: token, source: tokenVariable}}, nil
	}
	if cloud.Getenv(f.config, contextVariable) != "" {
		return f.fromCLI()
	}
	return nil, nil
}

func (f *tokenFinder) fromLogin() ([]credential, error) {
	values, err := cloud.ReadLogin(f.config)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, loginHint)
	}
	if values["token"] == "" {
		return nil, nil
	}
	return []credential{{token: values["token"], source: cloud.LoginPath(f.config)}}, nil
}

// fromCLI returns the tokens of the hcloud CLI's contexts, the active one first. It returns none if no context is active.
func (f *tokenFinder) fromCLI() ([]credential, error) {
	path := cloud.Getenv(f.config, configVariable)
	if home := cloud.Getenv(f.config, "HOME"); path == "" && home != "" {
		path = filepath.Join(home, ".config", "hcloud", "cli.toml")
	}
	var config cliConfig
	if err := cloud.ReadVendorFile(path, decodeTOML, &config); err != nil {
		return nil, fmt.Errorf("%w: fix it, or %s", err, loginHint)
	}
	active := cmp.Or(cloud.Getenv(f.config, contextVariable), config.Active)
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
		return nil, fmt.Errorf("%s has no token for %s: see `hcloud context list`, or %s", path, contextSource(active), loginHint)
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
	// The parser's message may quote a token, so give only the line.
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("line %d is not what hcloud writes, which is TOML in UTF-8", line)
	}
	return err
}
