package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/hostfile"
	"agentbox/internal/model"

	"github.com/joho/godotenv"
	"github.com/pelletier/go-toml/v2"
)

// codexSystemFolder holds the settings of the machine's administrator.
var codexSystemFolder = "/etc/codex"

// codexAccountKeys are the settings that affect the account. Codex takes none of them from a project.
var codexAccountKeys = []string{"model_provider", "model_providers", "openai_base_url", "cli_auth_credentials_store", "forced_login_method"}

type codexConfig struct {
	Provider  string                         `toml:"model_provider"`
	Providers map[string]codexProviderConfig `toml:"model_providers"`
	BaseURL   string                         `toml:"openai_base_url"`
	Store     string                         `toml:"cli_auth_credentials_store"`
	Method    string                         `toml:"forced_login_method"`
	// Workspace is one id, or a list.
	Workspace any `toml:"forced_chatgpt_workspace_id"`
}

type codexProviderConfig struct {
	BaseURL    string            `toml:"base_url"`
	EnvKey     string            `toml:"env_key"`
	Token      string            `toml:"experimental_bearer_token"`
	UsesLogin  bool              `toml:"requires_openai_auth"`
	Headers    map[string]string `toml:"http_headers"`
	EnvHeaders map[string]string `toml:"env_http_headers"`
	Query      map[string]string `toml:"query_params"`
	Auth       any               `toml:"auth"`
	AWS        any               `toml:"aws"`
}

func planCodexAccount(start Start) (accountPlan, error) {
	mode := model.Mode{Headless: codexHeadless(start.Args), Profile: optionValue(start.Args, "--profile", "-p")}
	plan := accountPlan{mode: mode, apis: []model.API{model.OpenAI}}
	if hasOption(start.Args, "--oss") {
		return plan, model.Unsupported("--oss", "Describe the server under model_providers in a profile, and pass --profile")
	}
	if hasOption(start.Args, "--ignore-user-config") {
		return plan, errors.New("--ignore-user-config would also ignore the settings that lead a box to your account\nLeave it out")
	}
	for _, setting := range optionValues(start.Args, "--config", "-c") {
		key, _, _ := strings.Cut(setting, "=")
		key, _, _ = strings.Cut(strings.TrimSpace(key), ".")
		if slices.Contains(codexAccountKeys, key) {
			return plan, model.Unsupported("-c "+key, "Put that setting in a profile, and pass --profile")
		}
	}
	return plan, nil
}

func readCodexConfig(getenv func(string) string, profile string) (config codexConfig, err error) {
	files := []string{filepath.Join(codexSystemFolder, "config.toml"), model.CodexFile(getenv, "config.toml")}
	if profile != "" {
		files = append(files, model.CodexFile(getenv, profile+".config.toml"))
	}
	all := object{}
	for _, file := range append(files, filepath.Join(codexSystemFolder, "managed_config.toml")) {
		content, err := hostfile.Read(file, hostfile.MaxSettings)
		if err != nil {
			return config, err
		}
		var keys object
		// The parser's own error is not passed on, since it may quote a key.
		if syntax, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal(content, &keys)); ok {
			line, _ := syntax.Position()
			return config, fmt.Errorf("%s:%d is not valid TOML\nCorrect it, so that `codex` starts on the host", file, line)
		}
		MergeKeys(all, keys)
	}
	merged, err := toml.Marshal(all)
	if err != nil || toml.Unmarshal(merged, &config) != nil {
		return config, errors.New("its config.toml has a provider or a login setting of the wrong type\nCorrect it, so that `codex` starts on the host")
	}
	return config, nil
}

// codexEnvironment lets Codex's .env file override the shell's variables, apart from those that start with CODEX_.
func codexEnvironment(shell func(string) string) (func(string) string, error) {
	file := model.CodexFile(shell, ".env")
	content, err := hostfile.Read(file, hostfile.MaxLogin)
	if err != nil {
		return nil, err
	}
	values, err := godotenv.UnmarshalBytes(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not a list of NAME=VALUE lines\nCorrect it", file)
	}
	return func(name string) string {
		if value, set := values[name]; set && !strings.HasPrefix(name, "CODEX_") {
			return value
		}
		return shell(name)
	}, nil
}

func findCodexAccount(_ model.API, shell func(string) string, mode model.Mode) (model.Upstream, error) {
	config, configErr := readCodexConfig(shell, mode.Profile)
	getenv, envErr := codexEnvironment(shell)
	if err := errors.Join(configErr, envErr); err != nil {
		return model.Upstream{}, err
	}
	name := cmp.Or(config.Provider, model.OpenAI.Name)
	provider, defined := config.Providers[name]
	switch {
	case name == model.OpenAI.Name:
		provider = codexProviderConfig{BaseURL: config.BaseURL, UsesLogin: true,
			EnvHeaders: map[string]string{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"}}
	case !defined, provider.Auth != nil, provider.AWS != nil:
		return model.Upstream{}, model.Unsupported("the provider "+name,
			"A box can use OpenAI, or a provider with a base_url and an env_key: choose one with --profile")
	}

	credential := model.Credential{Kind: model.OpenAIKey, Secret: provider.Token, Source: "its provider " + name}
	var err error
	switch {
	case provider.EnvKey != "":
		credential = model.FromVariable(getenv, model.OpenAIKey, provider.EnvKey)
		credential.Source += " for its provider " + name
		if credential.Secret == "" {
			err = fmt.Errorf("%w for its provider %s\nSet %s", model.ErrNoCredential, name, provider.EnvKey)
		}
	case provider.Token == "" && provider.UsesLogin:
		credential, err = config.login(getenv, mode)
	}
	if err != nil {
		return model.Upstream{}, err
	}
	return provider.upstream(credential, getenv), nil
}

// login finds what Codex logs in to OpenAI with. Variables that Codex ignores are used only if it has no login.
func (c codexConfig) login(getenv func(string) string, mode model.Mode) (model.Credential, error) {
	if key := model.FromVariable(getenv, model.OpenAIKey, model.CodexExecKeyVariable); key.Secret != "" && mode.Headless {
		return key, c.checkForced(key)
	}
	if getenv("CODEX_ACCESS_TOKEN") != "" {
		return model.Credential{}, model.Unsupported("CODEX_ACCESS_TOKEN", "To pay with a ChatGPT login or an API key instead, unset that variable")
	}
	var stored model.Credential
	if c.Store != "keyring" && c.Store != "ephemeral" {
		var err error
		if stored, err = model.ReadCodexLogin(getenv); err != nil {
			return stored, err
		}
	}
	if stored.Secret != "" {
		return stored, c.checkForced(stored)
	}
	if c.Store == "keyring" || c.Store == "auto" {
		return stored, model.Unsupported("the system's keyring", "Set cli_auth_credentials_store = \"file\" in its config.toml, and run `codex login`")
	}
	for _, name := range []string{model.CodexExecKeyVariable, string(model.OpenAIKey)} {
		if key := model.FromVariable(getenv, model.OpenAIKey, name); key.Secret != "" {
			return key, c.checkForced(key)
		}
	}
	return stored, fmt.Errorf("%w\nSet OPENAI_API_KEY to a key from https://platform.openai.com/api-keys\n"+
		"With a ChatGPT subscription, run `codex login`", model.ErrNoCredential)
}

func (c codexConfig) checkForced(credential model.Credential) error {
	isLogin := credential.Kind == model.ChatGPTLogin
	if c.Method == "chatgpt" && !isLogin || c.Method == "api" && isLogin {
		return fmt.Errorf("its forced_login_method is %s, which rules out %s\nRun `codex login`", c.Method, credential.Source)
	}
	workspaces := append([]any{c.Workspace}, asList(c.Workspace)...)
	if isLogin && c.Workspace != nil && !slices.Contains(workspaces, any(credential.Owner)) {
		return fmt.Errorf("%s is not of its forced_chatgpt_workspace_id\nRun `codex login`", credential.Source)
	}
	return nil
}

func (p codexProviderConfig) upstream(credential model.Credential, getenv func(string) string) model.Upstream {
	upstream := model.Upstream{Credential: credential, URL: p.BaseURL, Header: http.Header{}}
	if credential.Kind == model.ChatGPTLogin {
		upstream.URL = cmp.Or(strings.TrimSpace(getenv(model.ChatGPTURLVariable)), p.BaseURL, model.ChatGPTURL)
	} else if p.BaseURL == "" && p.UsesLogin && credential.Secret == strings.TrimSpace(getenv(string(model.OpenAIKey))) {
		// Codex ignores this variable too, so no other key is sent there.
		upstream.URL = strings.TrimSpace(getenv(model.OpenAI.BaseURLVariable))
	}
	upstream.URL = cmp.Or(upstream.URL, model.OpenAI.DefaultBaseURL)
	query := url.Values{}
	for name, value := range p.Query {
		query.Set(name, value)
	}
	if len(query) > 0 {
		upstream.URL += "?" + query.Encode()
	}
	for name, value := range p.Headers {
		upstream.Header.Set(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(p.EnvHeaders)) {
		if value := strings.TrimSpace(getenv(p.EnvHeaders[name])); value != "" {
			upstream.Header.Set(name, value)
		}
	}
	upstream.GatewayOnly = len(query) > 0 || len(upstream.Header) > 0 || credential.Secret == ""
	return upstream
}
