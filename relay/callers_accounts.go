package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/agent"
	"agentbox/internal/environ"
	"agentbox/internal/store"
)

// secretsSuffix follows a box's id in the name under which the keeper holds the secrets of its accounts.
const secretsSuffix = "/accounts"

// accounts holds the secrets of the accounts that boxes keep. A box's stored accounts say which those are, and
// a command's environment can only supply them. They are never written to disk.
type accounts struct {
	state   store.Store
	callers *callers

	mu sync.Mutex
	// held has each box's upstreams, by the fingerprints of their accounts.
	held map[string]map[string]agent.Upstream
}

// restoreCallers takes over what the keeper has from an earlier relay.
func restoreCallers(options Options) (*callers, *accounts) {
	c := newCallers(nil, options.Remember)
	c.logins = options.Logins
	a := &accounts{state: options.Store, callers: c, held: map[string]map[string]agent.Upstream{}}
	for name, values := range options.Callers {
		var upstreams map[string]agent.Upstream
		if id, isSecrets := strings.CutSuffix(name, secretsSuffix); !isSecrets {
			c.byBox[id] = values
		} else if json.Unmarshal([]byte(strings.Join(values, "")), &upstreams) == nil {
			a.held[id] = upstreams
		}
	}
	// An earlier release kept a box's account in that environment, which the next command replaces.
	for id, env := range c.byBox {
		a.offer(context.Background(), id, env)
	}
	return c, a
}

// take accepts the environment of a command about a box.
func (a *accounts) take(ctx context.Context, id string, env environ.List) {
	a.offer(ctx, id, env)
	a.callers.update(id, env)
}

// offer looks in an environment for the secrets that the box lacks.
func (a *accounts) offer(ctx context.Context, id string, env environ.List) {
	kept, err := a.state.Accounts(id)
	if err == nil && kept.Agents == nil {
		kept, err = a.adopt(ctx, id, env)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		slog.Warn("read a box's accounts", "box", id, "error", err)
	}
	for owner, owned := range kept.Agents {
		for _, account := range owned {
			a.open(id, owner, account, env)
		}
	}
}

// adopt gives accounts to a box that an earlier release made, once an environment has one for its agent.
func (a *accounts) adopt(ctx context.Context, id string, env environ.List) (agent.BoxAccounts, error) {
	box, err := a.state.Get(id)
	if err != nil {
		return agent.BoxAccounts{}, err
	}
	start := agent.Start{Getenv: env.Get}
	var name string
	if box.Agent != nil {
		name = box.Agent.Name
		start.Model = box.Agent.Model
	}
	found := agent.ChooseAll(start)
	if _, notBuiltIn := agent.Find(name); len(found) == 0 || notBuiltIn == nil && found[name] == nil {
		return agent.BoxAccounts{}, nil
	}
	if !box.NeedsAccount() {
		// Only the box knows which key it holds.
		delete(found, name)
	}
	err = a.state.UpdateAccounts(ctx, id, func(present map[string]agent.Accounts) map[string]agent.Accounts {
		maps.Copy(found, present)
		return found
	})
	return agent.BoxAccounts{Agents: found}, err
}

// open returns the secrets of one of a box's accounts, and looks for them in env if they are not held.
func (a *accounts) open(id, owner string, account agent.Account, env environ.List) (agent.Upstream, bool) {
	if upstream, held := a.lookUp(id, account); held {
		return upstream, true
	}
	// This may wait for the keychain, so it holds no lock.
	upstream, found := agentNamed(owner).Open(account, env.Get)
	if !found {
		return upstream, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held[id] == nil {
		a.held[id] = map[string]agent.Upstream{}
	}
	a.held[id][account.Fingerprint] = upstream
	if encoded, err := json.Marshal(a.held[id]); err == nil {
		a.callers.rememberAs(id+secretsSuffix, []string{string(encoded)})
	}
	return upstream, true
}

func (a *accounts) lookUp(id string, account agent.Account) (agent.Upstream, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	upstream, held := a.held[id][account.Fingerprint]
	return upstream, held
}

// agentNamed takes an unknown name for that of an agent which the user has defined.
func agentNamed(name string) agent.Agent {
	if known, err := agent.Find(name); err == nil {
		return known
	}
	return agent.Agent{Name: name, Title: name}
}

// upstream finds where a call that an agent makes in the box goes, and who pays for it.
func (a *accounts) upstream(box store.Box, caller string, api agent.API) (agent.Upstream, error) {
	kept, err := a.state.Accounts(box.ID)
	if err != nil {
		return agent.Upstream{}, err
	}
	owner, account, found := kept.Payer(caller, api.Name)
	if !found {
		return agent.Upstream{}, fmt.Errorf("box %s has no account for %s's calls to %s\nOn the host, `%s` gives it the one that %[2]s uses there",
			box.Name, agentNamed(caller).Title, api.Name, agentNamed(caller).StartCommand(box.Name))
	}
	upstream, found := a.open(box.ID, owner, account, a.callers.handed(box.ID))
	if !found {
		return upstream, agentNamed(owner).Missing(account, box.Name)
	}
	return upstream.Current()
}

// withAgentsVariables lays over env the variables that lead to the accounts of the box's agent.
// It reports whether the agent has what it needs to run.
func (a *accounts) withAgentsVariables(id string, env environ.List) (_ environ.List, ready bool) {
	box, boxErr := a.state.Get(id)
	kept, err := a.state.Accounts(id)
	if boxErr != nil || err != nil || box.Agent == nil {
		return env, true // What acts on the box reports a file that cannot be read.
	}
	ready = true
	for i, account := range kept.Agents[box.Agent.Name] {
		if upstream, held := a.lookUp(id, account); held {
			env = env.Taking(upstream.Env, append([]string{"CLAUDE_CONFIG_DIR", "CODEX_HOME"}, account.Variables...)...)
		} else if i == 0 {
			ready = !box.NeedsAccount()
		}
	}
	return env, ready
}

// env is the environment with which the relay acts on a box.
func (a *accounts) env(id string) []string {
	env, _ := a.withAgentsVariables(id, a.callers.env(id))
	return env
}

// workerEnv is nil while a message for the box's agent has to wait.
func (a *accounts) workerEnv(id string) []string {
	handed := a.callers.handed(id)
	if env, ready := a.withAgentsVariables(id, handed); handed != nil && ready {
		return env
	}
	return nil
}

// ready lists the boxes for which no message has to wait.
func (a *accounts) ready() []string {
	return slices.DeleteFunc(a.callers.ids(), func(id string) bool { return a.workerEnv(id) == nil })
}

func (a *accounts) forget(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.held, id)
	a.callers.rememberAs(id+secretsSuffix, nil)
}
