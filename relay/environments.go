package relay

import (
	"maps"
	"os"
	"slices"
	"sync"

	"agentbox/internal/environ"
)

// environments holds, for each box, the environment of the user's last command about it. The relay runs git with that
// environment, so git authenticates as it does for the user.
type environments struct {
	// logins lists, for each provider, the variables that select the user's account there.
	logins [][]string

	// mu also serializes the calls of save.
	mu    sync.Mutex
	byBox map[string]environ.List
	save  func(name string, values []string)
}

// update stores a command's environment. If that has no SSH agent, or no login for a provider, the box keeps the one it had.
func (e *environments) update(id string, env environ.List) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.byBox[id]
	if !env.HasAny("SSH_AUTH_SOCK") {
		env = env.Taking(old, "SSH_AUTH_SOCK")
	}
	// A provider's variables are replaced together, so that an old token is never sent to a new base URL.
	for _, names := range e.logins {
		if !env.HasAny(names...) {
			env = env.Taking(old, names...)
		}
	}
	if !slices.Equal(env, old) {
		e.byBox[id] = env
		e.save(id, env)
	}
}

// replaceLogins sets or unsets the providers' variables as they are in env. It keeps the box's other variables.
func (e *environments) replaceLogins(id string, env environ.List) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if old := e.byBox[id]; old != nil {
		env = old.Taking(env, slices.Concat(e.logins...)...)
	}
	e.byBox[id] = env
	e.save(id, env)
}

// saveEntry saves an entry that is not an environment. Nil deletes the entry.
func (e *environments) saveEntry(name string, values []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.save(name, values)
}

func (e *environments) forget(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.byBox, id)
	e.save(id, nil)
}

func (e *environments) ids() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(maps.Keys(e.byBox))
}

// get returns the box's environment, or nil if no command has sent one.
func (e *environments) get(id string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byBox[id]
}

// getOrDefault returns the box's environment, or the relay's own if no command has sent one.
func (e *environments) getOrDefault(id string) []string {
	if env := e.get(id); env != nil {
		return env
	}
	return os.Environ()
}
