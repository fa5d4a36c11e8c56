package agent

import "strings"

// Placeholder is what a box holds instead of a key. It opens nothing: the link is the box's identity.
const Placeholder = "agentbox-placeholder-not-a-real-key"

// apiVersion ends the base URL of each API at its vendor and at the gateway.
const apiVersion = "/v1"

// API is a vendor's model API, as the gateway serves it.
type API struct {
	// Name is the first part of the path under which the gateway serves it.
	Name string
	// Agent names the one whose account pays for a call that no agent has marked as its own.
	Agent string
	// Endpoints are the calls that the gateway passes on, as "METHOD /path".
	Endpoints []string

	// key is the kind that is a plain API key.
	key             Kind
	baseURLVariable string
	defaultBaseURL  string
	// variables are the usual ones that say where the API is and how to log in.
	variables []string
	// howToGetLasting tells a user what to do whose login is too short-lived to be put in a box.
	howToGetLasting string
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
	Name:            "anthropic",
	Agent:           "claude",
	Endpoints:       []string{"POST /v1/messages", "POST /v1/messages/count_tokens", "GET /v1/models"},
	key:             anthropicKey,
	baseURLVariable: "ANTHROPIC_BASE_URL",
	defaultBaseURL:  "https://api.anthropic.com/v1",
	variables:       []string{string(anthropicToken), string(anthropicKey), string(claudeLogin), claudeHeadersVariable, "CLAUDE_CONFIG_DIR"},
	howToGetLasting: "Run `agentbox claude login` for a long-lived token, or set ANTHROPIC_API_KEY",
}

// OpenAI's kinds of credential. No variable holds a ChatGPT login.
const (
	openAIKey    Kind = "OPENAI_API_KEY"
	chatGPTLogin Kind = "a ChatGPT login"
)

var openAI = API{
	Name:            "openai",
	Agent:           "codex",
	Endpoints:       []string{"POST /v1/responses", "POST /v1/responses/compact", "POST /v1/chat/completions", "GET /v1/models"},
	key:             openAIKey,
	baseURLVariable: "OPENAI_BASE_URL",
	defaultBaseURL:  "https://api.openai.com/v1",
	variables:       []string{string(openAIKey), codexExecKeyVariable, "CODEX_HOME", chatGPTURLVariable},
	howToGetLasting: "Run `printenv OPENAI_API_KEY | codex login --with-api-key` to have Codex use an API key",
}

// APIs lists the model APIs.
var APIs = []API{anthropic, openAI}

// Path is an endpoint's path below the base URL.
func (a API) Path(endpoint string) string { return strings.TrimPrefix(endpoint, apiVersion) }

// Variables are the usual ones that say where the API is and how to log in.
func (a API) Variables() []string { return append([]string{a.baseURLVariable}, a.variables...) }
