package relay

import (
	"maps"
	"os"
	"slices"
	"sync"

	"agentbox/internal/agent"
	"agentbox/internal/environ"
)

// callers keeps, for each box, the environment of the last command about it. The relay's git and
// model calls run with it, so they log in as the user's own would. It is never written to disk.
type callers struct {
	mu       sync.Mutex
	byBox    map[string][]string
	remember func(id string, env []string)
	logins   [][]string
}

func newCallers(known map[string][]string, remember func(string, []string)) *callers {
	if known == nil {
		known = map[string][]string{}
	}
	return &callers{byBox: known, remember: remember}
}

// update takes a command's environment. A shell with no model credential, cloud token or SSH agent
// does not take away the one that the box has been working with.
func (c *callers) update(id string, env environ.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := environ.List(c.byBox[id])
	if !env.HasAny("SSH_AUTH_SOCK") {
		env = env.Taking(old, "SSH_AUTH_SOCK")
	}
	for _, api := range agent.APIs {
		if !replaces(api, env, old) {
			env = env.Taking(old, api.Variables()...)
		}
	}
	// A provider's variables stay together, so that no token goes to another's base URL.
	for _, names := range c.logins {
		if !env.HasAny(names...) {
			env = env.Taking(old, names...)
		}
	}
	if !slices.Equal(env, old) {
		c.byBox[id] = env
		c.remember(id, env)
	}
}

// logIn takes the variables that lead to providers from env, even where it has none, and leaves the others.
func (c *callers) logIn(id string, env environ.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := environ.List(c.byBox[id]); old != nil {
		env = old.Taking(env, slices.Concat(c.logins...)...)
	}
	c.byBox[id] = env
	c.remember(id, env)
}

// replaces reports whether env's way of reaching an API takes the place of old's. A key always does.
// A stored login never displaces a key, nor does a shell that says nothing of the API displace one that did.
func replaces(api agent.API, env, old environ.List) bool {
	return api.HasKey(env.Get) || !api.HasKey(old.Get) && env.HasAny(api.Variables()...)
}

func (c *callers) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byBox, id)
	c.remember(id, nil)
}

func (c *callers) ids() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.byBox))
}

// handed is the box's environment, or nil until a command brings one.
func (c *callers) handed(id string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byBox[id]
}

// env is the box's environment for git and its provider, for which the relay's own can stand in.
func (c *callers) env(id string) []string {
	if env := c.handed(id); env != nil {
		return env
	}
	return os.Environ()
}
