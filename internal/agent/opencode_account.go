package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentbox/internal/hostfile"
	"agentbox/internal/model"
	"agentbox/internal/text"

	"github.com/tailscale/hujson"
)

// opencodeManagedFolder holds the settings of the machine's administrator.
var opencodeManagedFolder = map[string]string{"linux": "/etc/opencode", "darwin": "/Library/Application Support/opencode"}[runtime.GOOS]

// opencodeAPIs are in the order in which OpenCode takes their keys from the environment.
var opencodeAPIs = []model.API{model.OpenAI, model.Anthropic}

// opencodeHost is all that OpenCode reads on the host.
type opencodeHost struct {
	getenv func(string) string
	config object
	logins map[string]struct{ Type, Key string }
	// configured and loggedIn name the providers in the order of their files, which decides the default one.
	configured, loggedIn []string
	// referenceErr is set once a setting has referred to a file that cannot be read.
	referenceErr error
}

// readOpencodeHost reads the user's settings, and lets the given files of a project override them.
func readOpencodeHost(getenv func(string) string, project ...string) (*opencodeHost, error) {
	h := &opencodeHost{getenv: getenv, config: object{}}
	own := filepath.Dir(hostfile.Path(getenv, "XDG_CONFIG_HOME", ".config", "opencode/config.json"))
	var files []string
	if own != "." {
		files = append(opencodeFilesIn(own), getenv("OPENCODE_CONFIG"))
		files = slices.Insert(files, 0, filepath.Join(own, "config.json"))
	}
	files = append(files, project...)
	if home := getenv("HOME"); home != "" {
		files = append(files, opencodeFilesIn(filepath.Join(home, ".opencode"))...)
	}
	if dir := getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		files = append(files, opencodeFilesIn(dir)...)
	}
	return h, errors.Join(
		h.addFiles(files),
		h.add("OPENCODE_CONFIG_CONTENT", []byte(getenv("OPENCODE_CONFIG_CONTENT"))),
		h.addFiles(opencodeFilesIn(opencodeManagedFolder)),
		h.readLogins())
}

func opencodeFilesIn(dir string) []string {
	return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

// opencodeProjectFiles go from the top of the project down to the folder that it starts in.
func opencodeProjectFiles(start Start) []string {
	var plain, hidden []string
	for dir := start.Dir; start.Project != "" && strings.HasPrefix(dir, start.Project); dir = filepath.Dir(dir) {
		plain = append(opencodeFilesIn(dir), plain...)
		hidden = append(opencodeFilesIn(filepath.Join(dir, ".opencode")), hidden...)
		if dir == start.Project {
			break
		}
	}
	return append(plain, hidden...)
}

func (h *opencodeHost) addFiles(files []string) error {
	for _, file := range files {
		if file != "" && !filepath.IsAbs(file) {
			file = filepath.Join(h.getenv("PWD"), file)
		}
		content, err := hostfile.Read(file, hostfile.MaxSettings)
		if err == nil {
			err = h.add(file, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var opencodeRelativeFile = text.LazyRegexp(`\{file:([^/~}])`)

func (h *opencodeHost) add(file string, content []byte) error {
	if len(bytes.TrimSpace(content)) == 0 {
		return nil
	}
	// A reference to a file is relative to the settings that hold it.
	dir := strings.ReplaceAll(filepath.Dir(file), "$", "$$")
	content = opencodeRelativeFile().ReplaceAll(content, []byte("{file:"+dir+"/${1}"))
	var keys object
	// The parser's own error is not passed on, since it quotes the file, which may hold keys.
	content, err := hujson.Standardize(append(content, '\n'))
	if err != nil || json.Unmarshal(content, &keys) != nil {
		return fmt.Errorf("%s is not a valid JSON object\nCorrect it, so that `opencode` starts on the host", file)
	}
	MergeKeys(h.config, keys)
	h.configured = append(h.configured, keysInOrder(content, "/provider")...)
	return nil
}

// keysInOrder lists the keys of the object that a JSON pointer leads to.
func keysInOrder(content []byte, pointer string) (keys []string) {
	document, err := hujson.Parse(content)
	if err != nil || document.Find(pointer) == nil {
		return nil
	}
	if found, ok := document.Find(pointer).Value.(*hujson.Object); ok {
		for _, member := range found.Members {
			if name, ok := member.Name.Value.(hujson.Literal); ok {
				keys = append(keys, name.String())
			}
		}
	}
	return keys
}

func (h *opencodeHost) readLogins() error {
	content := json.RawMessage(h.getenv("OPENCODE_AUTH_CONTENT"))
	var err error
	if len(content) == 0 {
		err = hostfile.ReadJSON(hostfile.Path(h.getenv, "XDG_DATA_HOME", ".local/share", "opencode/auth.json"), hostfile.MaxLogin, &content)
	}
	if err == nil && len(content) > 0 && json.Unmarshal(content, &h.logins) != nil {
		err = errors.New("it is not the JSON that was expected")
	}
	h.loggedIn = keysInOrder(content, "")
	return model.Credential{Source: "OpenCode's list of logins", Remedy: "On the host, run `opencode auth login`"}.Unreadable(err)
}

var opencodeSubstitution = text.LazyRegexp(`\{(env|file):([^}]+)\}`)

// text is a setting's value with its references filled in.
func (h *opencodeHost) text(setting any) string {
	value, _ := setting.(string)
	return strings.TrimSpace(opencodeSubstitution().ReplaceAllStringFunc(value, func(reference string) string {
		kind, name, _ := strings.Cut(strings.Trim(reference, "{}"), ":")
		if kind == "env" {
			return h.getenv(name)
		}
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			name = filepath.Join(h.getenv("HOME"), rest)
		}
		content, err := hostfile.Read(name, hostfile.MaxLogin)
		if content == nil {
			cause := cmp.Or(err, fmt.Errorf("there is no file %s", name))
			h.referenceErr = fmt.Errorf("its settings refer to a file that cannot be read: %w\nCorrect it, so that `opencode` starts on the host", cause)
		}
		return strings.TrimSpace(string(content))
	}))
}

func findOpencodeAccount(api model.API, getenv func(string) string, _ model.Mode) (model.Upstream, error) {
	host, err := readOpencodeHost(getenv)
	if err != nil {
		return model.Upstream{}, err
	}
	return host.upstream(api)
}

func (h *opencodeHost) upstream(api model.API) (model.Upstream, error) {
	provider := asObject(asObject(h.config["provider"])[api.Name])
	options := asObject(provider["options"])
	credential, err := h.credential(api, options)
	if err != nil {
		return model.Upstream{}, cmp.Or(h.referenceErr, err)
	}
	upstream := model.Upstream{Credential: credential, URL: cmp.Or(h.text(options["baseURL"]), h.text(provider["api"])), Header: http.Header{}}
	if upstream.URL == "" {
		upstream.URL = strings.TrimSuffix(cmp.Or(strings.TrimSpace(h.getenv(api.BaseURLVariable)), api.DefaultBaseURL), "/")
		// Claude Code reads the same variable, and wants it without the version.
		if api.Name == model.Anthropic.Name {
			upstream.URL = strings.TrimSuffix(upstream.URL, model.VersionPath) + model.VersionPath
		}
	}
	for name, value := range asObject(options["headers"]) {
		upstream.Header.Set(name, h.text(value))
	}
	upstream.GatewayOnly = len(upstream.Header) > 0
	return upstream, h.referenceErr
}

func (h *opencodeHost) credential(api model.API, options object) (model.Credential, error) {
	login := h.logins[api.Name]
	found := model.Credential{Kind: api.Key, Source: "the key for " + api.Name + " in OpenCode's settings"}
	switch {
	case !h.isEnabled(api.Name):
		return found, fmt.Errorf("%w that it can use: its settings disable %s\nChoose another model with --model", model.ErrNoCredential, api.Name)
	case login.Type == "oauth" && (api.Name == model.OpenAI.Name || len(asList(h.config["plugin"])) > 0), login.Type == "wellknown":
		// OpenCode uses a Claude login only through a plugin.
		return found, model.Unsupported("its own login for "+api.Name, "Give it an API key with `opencode auth login`, or choose another model with --model")
	case options["apiKey"] != nil:
		found.Secret = h.text(options["apiKey"])
	case options["authToken"] != nil && api.Name == model.Anthropic.Name:
		found.Kind = model.AnthropicToken
		found.Secret = h.text(options["authToken"])
	case login.Type == "api":
		found.Source = "OpenCode's key for " + api.Name
		found.Secret = login.Key
	default:
		found = model.FromVariable(h.getenv, api.Key, string(api.Key))
		if found.Secret == "" && api.Name == model.Anthropic.Name {
			found = model.FromVariable(h.getenv, model.AnthropicToken, string(model.AnthropicToken))
		}
	}
	if found.Secret == "" {
		return found, fmt.Errorf("%w that it can use for %s\nSet %s to an API key, or run `opencode auth login`", model.ErrNoCredential, api.Name, api.Key)
	}
	return found, nil
}

func (h *opencodeHost) isEnabled(provider string) bool {
	enabled, listed := h.config["enabled_providers"].([]any)
	return (!listed || slices.Contains(enabled, any(provider))) && !slices.Contains(asList(h.config["disabled_providers"]), any(provider))
}

// isAvailable assumes that any provider but Anthropic and OpenAI has a key, since it cannot check.
func (h *opencodeHost) isAvailable(provider string) bool {
	i := slices.IndexFunc(opencodeAPIs, func(api model.API) bool { return api.Name == provider })
	if i < 0 {
		return h.isEnabled(provider)
	}
	_, err := h.upstream(opencodeAPIs[i])
	return !errors.Is(err, model.ErrNoCredential)
}

// chosenModel returns the model that the user has named or last picked, if any.
func (h *opencodeHost) chosenModel(start Start) string {
	agent := cmp.Or(optionValue(start.Args, "--agent", ""), h.text(h.config["default_agent"]), "build")
	agentsModel := h.text(asObject(asObject(h.config["agent"])[agent])["model"])
	if name := cmp.Or(optionValue(start.Args, "--model", "-m"), start.Model, agentsModel, h.text(h.config["model"])); name != "" {
		return name
	}
	var picked struct {
		Recent []struct{ ProviderID, ModelID string }
	}
	file := hostfile.Path(h.getenv, "XDG_STATE_HOME", ".local/state", "opencode/model.json")
	_ = hostfile.ReadJSON(file, hostfile.MaxLogin, &picked) // OpenCode also ignores a broken file.
	for _, recent := range picked.Recent {
		if h.isAvailable(recent.ProviderID) {
			return recent.ProviderID + "/" + recent.ModelID
		}
	}
	return ""
}

// defaultProvider returns the provider that OpenCode starts with when no model is chosen, or "".
func (h *opencodeHost) defaultProvider() string {
	var providers []string
	for _, api := range opencodeAPIs {
		if h.getenv(string(api.Key)) != "" {
			providers = append(providers, api.Name)
		}
	}
	for _, provider := range slices.Concat(providers, h.loggedIn, h.configured, []string{model.Anthropic.Name}) {
		if h.isAvailable(provider) && (len(h.configured) == 0 || slices.Contains(h.configured, provider)) {
			return provider
		}
	}
	return ""
}

func planOpencodeAccounts(start Start) (plan accountPlan, err error) {
	own, err := readOpencodeHost(start.Getenv)
	if err != nil {
		return plan, err
	}
	inProject, err := readOpencodeHost(start.Getenv, opencodeProjectFiles(start)...)
	if err != nil {
		return plan, err
	}
	plan.model = inProject.chosenModel(start)
	if isSwitchedOn(start.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) && plan.model != own.chosenModel(start) {
		return plan, errors.New("the project's opencode.json would choose the model in a box, which OPENCODE_DISABLE_PROJECT_CONFIG does not reach\n" +
			"Unset that variable, or pass --model")
	}
	provider, _, _ := strings.Cut(plan.model, "/")
	if provider == "" {
		provider = inProject.defaultProvider()
	}
	if provider == "" {
		return plan, fmt.Errorf("%w that it can use\nSet ANTHROPIC_API_KEY or OPENAI_API_KEY to an API key", model.ErrNoCredential)
	}
	if provider != model.Anthropic.Name && provider != model.OpenAI.Name {
		return plan, model.Unsupported("the provider "+provider, "Choose a model of anthropic or openai with --model")
	}
	for _, api := range opencodeAPIs {
		usual, _ := own.upstream(api) // Choose reports a missing one.
		changed, err := inProject.upstream(api)
		if err == nil || errors.Is(err, model.ErrNoCredential) {
			err = checkUnchanged(usual, changed, err, "the project's opencode.json")
		}
		switch {
		case api.Name == provider && err != nil:
			return plan, err
		case api.Name == provider:
			plan.apis = slices.Insert(plan.apis, 0, api)
		case err == nil:
			plan.apis = append(plan.apis, api)
		}
	}
	return plan, nil
}

// opencodeCanCall reports whether OpenCode has a credential for the API on the host.
func opencodeCanCall(api model.API) bool {
	host, _ := readOpencodeHost(os.Getenv) // Choose refuses a file that cannot be read.
	_, err := host.upstream(api)
	return err == nil
}
