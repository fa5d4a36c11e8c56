package agent

import (
	"slices"
	"strings"
)

// Placeholder is what a box holds instead of a key. It opens nothing: the link is the box's identity.
const Placeholder = "agentbox-placeholder-not-a-real-key"

// API is a vendor's model API, as the gateway serves it.
type API struct {
	// Name is the first part of the path under which the gateway serves it.
	Name string
	// Endpoints are the calls that the gateway passes on, as "METHOD /path".
	Endpoints []string
	// Kinds are the variables that can hold a credential, in order of precedence.
	Kinds []Kind
	// HowToGetOne tells a user who has no credential what to do.
	HowToGetOne string
	// howToGetLasting tells one whose login is too short-lived to be put in a box.
	howToGetLasting string
	// key is the kind that is a plain API key.
	key Kind

	baseURLVariable, headersVariable, defaultBaseURL string
	// basePath is what a client expects its base URL to end in.
	basePath string
	// stores are tried in order after the environment, and storeVariables say where they are.
	stores         []credentialStore
	storeVariables []string
}

// Kind is a kind of credential, named by the variable that holds it.
type Kind string

// Anthropic's kinds of credential.
const (
	anthropicToken Kind = "ANTHROPIC_AUTH_TOKEN"
	anthropicKey   Kind = "ANTHROPIC_API_KEY"
	claudeLogin    Kind = "CLAUDE_CODE_OAUTH_TOKEN"
)

var anthropic = API{
	Name:      "anthropic",
	Endpoints: []string{"POST /v1/messages", "POST /v1/messages/count_tokens", "GET /v1/models"},
	Kinds:     []Kind{anthropicToken, anthropicKey, claudeLogin},
	HowToGetOne: "Set ANTHROPIC_API_KEY to a key from https://console.anthropic.com/settings/keys\n" +
		"With a Claude subscription, run `agentbox claude login`",
	howToGetLasting: "Run `agentbox claude login` for a long-lived token, or set ANTHROPIC_API_KEY",
	key:             anthropicKey,
	baseURLVariable: "ANTHROPIC_BASE_URL",
	headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
	defaultBaseURL:  "https://api.anthropic.com",
	stores:          []credentialStore{keptToken, claudeCodeLogin, openCodeKey("anthropic", anthropicKey)},
	storeVariables:  []string{"CLAUDE_CONFIG_DIR"},
}

// OpenAI's kinds of credential. No variable holds a ChatGPT login.
const (
	openAIKey    Kind = "OPENAI_API_KEY"
	chatGPTLogin Kind = "a ChatGPT login"
)

var openAI = API{
	Name:      "openai",
	Endpoints: []string{"POST /v1/responses", "POST /v1/responses/compact", "POST /v1/chat/completions", "GET /v1/models"},
	Kinds:     []Kind{openAIKey},
	HowToGetOne: "Set OPENAI_API_KEY to a key from https://platform.openai.com/api-keys\n" +
		"With a ChatGPT subscription, run `codex login`",
	howToGetLasting: "Set OPENAI_API_KEY to an API key",
	key:             openAIKey,
	baseURLVariable: "OPENAI_BASE_URL",
	defaultBaseURL:  "https://api.openai.com/v1",
	basePath:        "/v1",
	stores:          []credentialStore{codexLogin, openCodeKey("openai", openAIKey)},
	storeVariables:  []string{"CODEX_HOME", chatGPTURLVariable},
}

// APIs lists the model APIs.
var APIs = []API{anthropic, openAI}

// Path is an endpoint's path below the base URL.
func (a API) Path(endpoint string) string { return strings.TrimPrefix(endpoint, a.basePath) }

// Variables are those that say where the API is and how to log in. They belong together:
// a key is never sent to another shell's base URL.
func (a API) Variables() []string {
	variables := append([]string{a.baseURLVariable}, a.storeVariables...)
	if a.headersVariable != "" {
		variables = append(variables, a.headersVariable)
	}
	for _, kind := range a.Kinds {
		variables = append(variables, string(kind))
	}
	return variables
}

// HasKey reports whether the environment itself holds a credential.
func (a API) HasKey(getenv func(string) string) bool {
	return slices.ContainsFunc(a.Kinds, func(kind Kind) bool { return strings.TrimSpace(getenv(string(kind))) != "" })
}
