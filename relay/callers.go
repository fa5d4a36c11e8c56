package relay

import (
	"maps"
	"os"
	"slices"
	"sync"

	"agentbox/internal/environ"
)

// callers keeps, for each box, the environment of the last command about it. The relay's git
// runs with it, and so logs in as the user's own would. It is never written to disk.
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

// update takes a command's environment. A shell with no cloud token or SSH agent
// does not take away the one that the box has been working with.
func (c *callers) update(id string, env environ.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := environ.List(c.byBox[id])
	if !env.HasAny("SSH_AUTH_SOCK") {
		env = env.Taking(old, "SSH_AUTH_SOCK")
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

// rememberAs has the keeper hold something else than an environment. Nil removes it.
func (c *callers) rememberAs(name string, values []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remember(name, values)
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
