package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/build"
	"agentbox/internal/environ"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

// Pool opens providers, and caches them. It is safe for concurrent use.
type Pool struct {
	Store store.Store
	// Progress receives lines about slow steps.
	Progress io.Writer
	// BoxEnv is set in the relay, where each box logs in with the environment of the last command about it.
	BoxEnv func(id string) []string

	mu    sync.Mutex
	cache map[cacheKey]provider.Provider
}

// cacheKey identifies an open provider. box is set only if the provider logs in with that box's environment.
type cacheKey struct{ name, place, box string }

// Environ returns the environment of the command that acts on a box.
func (pool *Pool) Environ(id string) environ.List {
	if pool.BoxEnv == nil {
		return os.Environ()
	}
	return pool.BoxEnv(id)
}

// ForBox opens the provider that made a box, in the place where it did.
func (pool *Pool) ForBox(ctx context.Context, box store.Box) (provider.Provider, error) {
	return pool.open(ctx, cacheKey{name: box.Provider, place: box.Place, box: box.ID})
}

// Snapshotter is a provider that has checkpoints.
type Snapshotter interface {
	provider.Provider
	provider.Snapshotter
}

// ForCheckpoint opens the provider that holds a checkpoint.
func (pool *Pool) ForCheckpoint(ctx context.Context, checkpoint store.Checkpoint) (Snapshotter, error) {
	p, err := pool.open(ctx, cacheKey{name: checkpoint.Provider, place: checkpoint.Place, box: checkpoint.Box})
	if snapshotter, ok := p.(Snapshotter); ok || err != nil {
		return snapshotter, err
	}
	return nil, fmt.Errorf("the %s provider has no checkpoints", checkpoint.Provider)
}

// Open opens a provider, as the user writes it, in the given place. An empty place is the user's current one.
func (pool *Pool) Open(ctx context.Context, written, place string) (provider.Provider, error) {
	name, writtenPlace := Split(written)
	place = cmp.Or(place, writtenPlace)
	if place == "" && All[name].Place != nil {
		settings, err := schema.LoadSettings(pool.Store.Path(), "", nil)
		if err != nil {
			return nil, err
		}
		place = PlaceIn(settings, name)
	}
	return pool.open(ctx, cacheKey{name: name, place: place})
}

func (pool *Pool) open(ctx context.Context, key cacheKey) (provider.Provider, error) {
	entry, found := All[key.name]
	if !found {
		return nil, fmt.Errorf("there is no provider named %s: choose from %s", key.name, strings.Join(Names(), ", "))
	}
	onHost := entry.Sandbox || strings.HasPrefix(key.place, "unix://")
	if pool.BoxEnv == nil || onHost {
		key.box = ""
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if p := pool.cache[key]; p != nil {
		return p, nil
	}
	installation, err := pool.Store.Installation(ctx)
	if err != nil {
		return nil, err
	}
	p, err := entry.Open(provider.Config{
		Installation: installation,
		Dir:          pool.Store.Path("providers", key.name),
		Place:        key.place,
		Guest:        findGuest,
		Progress:     pool.Progress,
		Getenv:       func(name string) string { return pool.Environ(key.box).Get(name) },
		Environ:      func() []string { return pool.Environ(key.box) },
	})
	if err != nil {
		return nil, err
	}
	if pool.cache == nil {
		pool.cache = map[cacheKey]provider.Provider{}
	}
	// Drop the providers of boxes that have been destroyed.
	maps.DeleteFunc(pool.cache, func(old cacheKey, _ provider.Provider) bool {
		if old.box == "" {
			return false
		}
		_, err := pool.Store.Get(old.box)
		return errors.Is(err, store.ErrNotFound)
	})
	pool.cache[key] = p
	pool.cache[cacheKey{name: key.name, place: p.Place(), box: key.box}] = p
	return p, nil
}

// Choose opens the provider of a new box, and returns its name. With no name it tries Default and then Fallback.
func (pool *Pool) Choose(ctx context.Context, name, place string) (string, provider.Provider, error) {
	if name != "" {
		p, err := pool.Open(ctx, name, place)
		if err == nil && IsRemote(p) {
			// Check now: after a failed Create, nobody can tell whether a remote provider has made a machine.
			_, err = Check(ctx, p, name)
		}
		return name, p, err
	}
	p, err := pool.openChecked(ctx, Default)
	if !errors.Is(err, provider.ErrUnavailable) {
		return Default, p, err
	}
	p, fallbackErr := pool.openChecked(ctx, Fallback)
	if fallbackErr != nil {
		return "", nil, fmt.Errorf("no provider can make a box here\n\n%s: %w\n\n%s: %w\n\n%s", Default, err, Fallback, fallbackErr, elsewhere())
	}
	if errors.Is(err, fs.ErrPermission) {
		fmt.Fprintf(pool.Progress, "This box uses the local provider (bubblewrap), because %v.\n", err)
	} else {
		fmt.Fprintln(pool.Progress, "No Docker engine answers, so this box uses the local provider (bubblewrap).")
	}
	return Fallback, p, nil
}

func (pool *Pool) openChecked(ctx context.Context, name string) (provider.Provider, error) {
	p, err := pool.Open(ctx, name, "")
	if err == nil {
		_, err = Check(ctx, p, name)
	}
	return p, err
}

// Enabled lists the providers that may be contacted unasked: all but the OptIn ones that the user has never used.
func (pool *Pool) Enabled() []string {
	return slices.DeleteFunc(Names(), func(name string) bool {
		_, err := os.Stat(pool.Store.Path("providers", name))
		return All[name].OptIn && err != nil
	})
}

// Rents reports whether the named provider's machines are rented.
func (pool *Pool) Rents(ctx context.Context, name string) bool {
	if len(All[name].Variables) == 0 {
		return false
	}
	p, err := pool.Open(ctx, name, "")
	return err == nil && p.Traits().Rented
}

// Probe asks for the state of a box's machine, with a timeout. It returns store.Unreachable if there is no answer.
func (pool *Pool) Probe(ctx context.Context, box store.Box) store.State {
	p, err := pool.ForBox(ctx, box)
	if err != nil {
		return store.Unreachable
	}
	ctx, cancel := context.WithTimeout(ctx, TimeoutsFor(p).Probe)
	defer cancel()
	state, err := State(ctx, p, box)
	if err != nil {
		return store.Unreachable
	}
	return store.State(state)
}

func findGuest(arch string) (provider.Guest, error) {
	guest, err := build.Guest(arch)
	return provider.Guest(guest), err
}
