package agent

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"agentbox/internal/environ"
)

// Start is all that decides which account an agent would use on the host.
type Start struct {
	Getenv func(string) string
	// Project is the top of the project, and Dir the folder in it where the agent would start. Both may be empty.
	Project, Dir string
	Args         []string
	Model        string
	// Direct is set if the box is to hold the real credential.
	Direct bool
}

// Mode is the part of an agent's arguments that bears on its account.
type Mode struct {
	Headless bool   `json:"headless,omitempty"`
	Profile  string `json:"profile,omitempty"`
	// Bare is set if the agent uses no login.
	Bare           bool `json:"bare,omitempty"`
	NoUserSettings bool `json:"noUserSettings,omitempty"`
}

// Account names what pays for an agent's calls to one API. It holds no secret, and so can be stored.
type Account struct {
	API    string `json:"api"`
	Kind   Kind   `json:"kind"`
	Source string `json:"source"`
	Server string `json:"server"`
	// Model is the one that made the agent choose this API among several.
	Model string `json:"model,omitempty"`
	// Plan is that of a Claude subscription, which decides the default model.
	Plan string `json:"plan,omitempty"`
	Mode Mode   `json:"mode,omitzero"`
	// Folders holds the variables that lead to the agent's files. Of the others that were set, only the names are kept.
	Folders     map[string]string `json:"folders,omitempty"`
	Variables   []string          `json:"variables,omitempty"`
	Fingerprint string            `json:"fingerprint"`
	// SharedWith names the other agents that use this same account on the host.
	SharedWith []string `json:"sharedWith,omitempty"`
}

func (a Account) String() string {
	if a.Server == "" {
		return a.Source
	}
	return a.Source + " at " + a.Server
}

// Accounts are those of one agent. It starts with the first.
type Accounts []Account

func (a Accounts) String() string {
	var names []string
	for _, account := range a {
		names = append(names, account.String())
	}
	if len(names) > 1 {
		return names[0] + ", and can be switched to " + strings.Join(names[1:], " or ")
	}
	return strings.Join(names, "")
}

// Same reports whether both bill the same accounts, in the same order.
func (a Accounts) Same(b Accounts) bool {
	return slices.EqualFunc(a, b, func(x, y Account) bool { return x.Fingerprint == y.Fingerprint })
}

// Equal reports whether both are also found in the same way.
func (a Accounts) Equal(b Accounts) bool {
	return slices.EqualFunc(a, b, func(x, y Account) bool {
		x.SharedWith = y.SharedWith
		return reflect.DeepEqual(x, y)
	})
}

// Unlike describes an account so that it reads differently from those that replace it.
func (a Account) Unlike(others Accounts) string {
	if len(others) > 0 && others[0].String() == a.String() {
		return "another value of " + a.Source
	}
	return a.String()
}

// accountRules are how one agent finds its accounts on the host.
type accountRules struct {
	// plan reads the arguments and the project's settings, and refuses those that a box could not follow.
	plan func(Start) (accountPlan, error)
	// find reads the user's own variables and files.
	find func(api API, getenv func(string) string, mode Mode) (Upstream, error)
}

type accountPlan struct {
	mode Mode
	// apis are those that the agent may call. It starts with the first, and needs a credential only for that.
	apis  []API
	model string
}

var folderVariables = []string{
	"HOME", "PWD", "USER", "AGENTBOX_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR",
}

// Choose finds the accounts that the agent would use on the host. It refuses one that a box cannot use,
// and never takes another in its place.
func (a Agent) Choose(start Start) (Accounts, error) {
	accounts, err := a.choose(start)
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w", a.Title, err)
	}
	return accounts, nil
}

func (a Agent) choose(start Start) (accounts Accounts, err error) {
	if a.rules.plan == nil {
		return a.passedAccount(start.Getenv), nil
	}
	plan, err := a.rules.plan(start)
	if err != nil {
		return nil, err
	}
	for i, api := range plan.apis {
		upstream, err := a.find(api, start.Getenv, plan.mode)
		if err == nil {
			err = upstream.checkExpiry()
		}
		if err == nil && start.Direct {
			err = upstream.checkDirect(api)
		}
		if err == nil {
			accounts = append(accounts, upstream.account(api.Name, plan.mode))
		} else if i == 0 {
			return nil, err
		}
	}
	accounts[0].Model = plan.model
	return accounts, nil
}

// find also notes which variables the agent's rules have read.
func (a Agent) find(api API, getenv func(string) string, mode Mode) (Upstream, error) {
	var read environ.List
	upstream, err := a.rules.find(api, func(name string) string {
		value := getenv(name)
		if value != "" && read.Get(name) == "" {
			read = append(read, name+"="+value)
		}
		return value
	}, mode)
	if err == nil && upstream.Server() == "" {
		err = fmt.Errorf("the base URL for %s does not start with https:// or http://\nCorrect %s, or the agent's own setting", upstream.Source, api.baseURLVariable)
	}
	upstream.Env = read
	return upstream, err
}

func (u Upstream) checkDirect(api API) error {
	if u.Login != "" {
		return fmt.Errorf("%s is short-lived and a box could not renew it, so --model-credentials box cannot use it\n%s", u.Source, api.howToGetLasting)
	}
	if u.gatewayOnly {
		return fmt.Errorf("calls with %s need more than a key and a URL, so --model-credentials box cannot make them\nLeave the flag out", u.Source)
	}
	return nil
}

func (u Upstream) account(api string, mode Mode) Account {
	account := Account{API: api, Kind: u.Kind, Source: u.Source, Server: u.Server(), Plan: u.plan, Mode: mode, Fingerprint: u.fingerprint()}
	for _, variable := range u.Env {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(folderVariables, name) {
			if account.Folders == nil {
				account.Folders = map[string]string{}
			}
			account.Folders[name] = value
		} else {
			account.Variables = append(account.Variables, name)
		}
	}
	return account
}

// Open finds the secrets of one of the agent's accounts again, if the environment and the user's files still hold them.
// Of the environment it reads only the variables that were set when the account was chosen.
func (a Agent) Open(account Account, getenv func(string) string) (upstream Upstream, found bool) {
	asChosen := func(name string) string {
		if slices.Contains(account.Variables, name) {
			return getenv(name)
		}
		return account.Folders[name]
	}
	var err error
	if i := slices.IndexFunc(a.APIs, func(api API) bool { return api.Name == account.API }); i >= 0 {
		upstream, err = a.find(a.APIs[i], asChosen, account.Mode)
	} else {
		upstream = passedUpstream(account.Variables, asChosen)
	}
	if err != nil || upstream.fingerprint() != account.Fingerprint {
		return Upstream{}, false
	}
	return upstream, true
}

// Missing says how to give a box an account that Open has not found.
func (a Agent) Missing(account Account, box string) error {
	restore := "Restore the agent's login and settings"
	if len(account.Variables) > 0 {
		restore = "Use a shell with the same " + strings.Join(account.Variables, " and ")
	}
	return fmt.Errorf("box %s uses %s, and that account is not at hand\n%s, and run `agentbox status %[1]s`. To switch accounts, run `%[4]s`",
		box, account, restore, a.StartCommand(box))
}

// StartCommand is what the user types to start the agent in a box that exists.
func (a Agent) StartCommand(box string) string {
	if len(a.APIs) == 0 {
		return "agentbox agent start " + a.Name + " " + box
	}
	return "agentbox " + a.Name + " start " + box
}

var accountVariable = pattern(`(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL|API_BASE)$`)

// NamesAccount reports whether a variable that a user's own agent is passed says who pays for its calls.
func NamesAccount(variable string) bool { return accountVariable().MatchString(variable) }

// passedAccount is that of an agent that a user has defined. It has none unless it is passed a key or a base URL.
func (a Agent) passedAccount(getenv func(string) string) Accounts {
	upstream := passedUpstream(a.Pass, getenv)
	if len(upstream.Env) == 0 {
		return nil
	}
	return Accounts{upstream.account("", Mode{})}
}

func passedUpstream(variables []string, getenv func(string) string) (upstream Upstream) {
	var names []string
	for _, name := range slices.Sorted(slices.Values(variables)) {
		if NamesAccount(name) && getenv(name) != "" {
			names = append(names, name)
			upstream.Env = append(upstream.Env, name+"="+getenv(name))
		}
	}
	upstream.Source = strings.Join(names, " and ")
	upstream.Secret = strings.Join(upstream.Env, "\x00")
	return upstream
}

// unsupported refuses an account that the gateway cannot serve.
func unsupported(account, instead string) error {
	return fmt.Errorf("on the host it uses %s, which a box cannot use yet\n%s", account, instead)
}

// checkUnchanged refuses settings that come with a project or an argument, if they lead to another account than the user's own.
// A box takes no key and no address from them, and must not bill another account in silence.
func checkUnchanged(own, changed Upstream, err error, settings string) error {
	if errors.Is(err, errNoCredential) && own.Source == "" || err == nil && changed.fingerprint() == own.fingerprint() {
		return nil
	}
	return fmt.Errorf("%s would change its account or its server, and a box takes its account only from your own settings\n"+
		"Put the same in your shell or in the agent's user settings, or remove it from there", settings)
}
