package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentbox/internal/build"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/provider/daytona"
	"agentbox/provider/docker"
	"agentbox/provider/hetzner"
	"agentbox/provider/kubernetes"
	"agentbox/provider/local"
	"agentbox/provider/vercel"
	"agentbox/schema"
)

// DefaultProvider is used when none is chosen, and fallbackProvider when that one is unavailable.
const (
	DefaultProvider  = "docker"
	fallbackProvider = "local"
)

var openers = map[string]func(provider.Config) (provider.Provider, error){
	"daytona":    daytona.Open,
	"docker":     docker.Open,
	"hetzner":    hetzner.Open,
	"kubernetes": kubernetes.Open,
	"local":      local.Open,
	"vercel":     vercel.Open,
}

// variables names those that each cloud reads.
var variables = map[string][]string{
	"daytona": daytona.Variables,
	"hetzner": hetzner.Variables,
	"vercel":  vercel.Variables,
}

// Clouds lists the providers that need a login.
func Clouds() []string { return slices.Sorted(maps.Keys(variables)) }

// Logins lists each cloud's own variables. Those that say where the user's files are belong to every shell.
func Logins() (logins [][]string) {
	for _, name := range Clouds() {
		logins = append(logins, slices.DeleteFunc(slices.Clone(variables[name]), func(variable string) bool {
			return variable == "HOME" || strings.HasPrefix(variable, "XDG_")
		}))
	}
	return logins
}

// providerKey tells open providers apart. Only a distant one in the relay has a box, with whose variables it logs in.
type providerKey struct{ name, place, box string }

// Providers lists the providers' names.
func Providers() []string { return slices.Sorted(maps.Keys(openers)) }

// Provider opens the provider that made the box, in the place where it did.
func (h *Host) Provider(ctx context.Context, box store.Box) (provider.Provider, error) {
	return h.openProvider(ctx, providerKey{name: box.Provider, place: box.Place, box: box.ID})
}

// OpenProvider opens a provider in the given place, or in the user's current one if that is empty.
func (h *Host) OpenProvider(ctx context.Context, named, place string) (provider.Provider, error) {
	name, own := splitProvider(named)
	place = cmp.Or(place, own)
	if place == "" && name == clusterProvider {
		settings, err := schema.LoadSettings(h.Store.Path(), "", nil)
		if err != nil {
			return nil, err
		}
		place = placeIn(settings, name)
	}
	return h.openProvider(ctx, providerKey{name: name, place: place})
}

func (h *Host) openProvider(ctx context.Context, key providerKey) (provider.Provider, error) {
	name := key.name
	if h.callers == nil || name == fallbackProvider || strings.HasPrefix(key.place, "unix://") {
		key.box = ""
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.providers[key]; p != nil {
		return p, nil
	}
	open := openers[name]
	if open == nil {
		return nil, fmt.Errorf("there is no provider named %s: choose from %s", name, strings.Join(Providers(), ", "))
	}
	installation, err := h.Store.Installation(ctx)
	if err != nil {
		return nil, err
	}
	p, err := open(provider.Config{
		Installation: installation,
		Dir:          h.Store.Path("providers", name),
		Place:        key.place,
		Guest:        build.Guest,
		Progress:     h.Progress,
		Getenv:       func(name string) string { return h.environ(key.box).Get(name) },
		Environ:      func() []string { return h.environ(key.box) },
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(h.providers, func(old providerKey, _ provider.Provider) bool {
		if old.box == "" {
			return false
		}
		_, err := h.Store.Get(old.box)
		return errors.Is(err, store.ErrNotFound)
	})
	h.providers[key] = p
	h.providers[providerKey{name: name, place: p.Place(), box: key.box}] = p
	return p, nil
}

// chooseProvider opens the named provider. With no name it takes the default, if that answers.
func (h *Host) chooseProvider(ctx context.Context, name, place string) (string, provider.Provider, error) {
	if name != "" {
		p, err := h.OpenProvider(ctx, name, place)
		if err == nil && isDistant(p) {
			// Once a distant place has been asked for a machine, no failure shows that it made nothing.
			_, err = p.Check(ctx)
		}
		return name, p, err
	}
	p, err := h.usableProvider(ctx, DefaultProvider)
	if !errors.Is(err, provider.ErrUnavailable) {
		return DefaultProvider, p, err
	}
	p, fallbackErr := h.usableProvider(ctx, fallbackProvider)
	if fallbackErr != nil {
		return "", nil, fmt.Errorf("no provider can make a box here\n\n%s: %w\n\n%s: %w", DefaultProvider, err, fallbackProvider, fallbackErr)
	}
	h.Notice("No Docker engine answers, so this box uses the local provider (bubblewrap).")
	return fallbackProvider, p, nil
}

func (h *Host) usableProvider(ctx context.Context, name string) (provider.Provider, error) {
	p, err := h.OpenProvider(ctx, name, "")
	if err == nil {
		_, err = p.Check(ctx)
	}
	return p, err
}
