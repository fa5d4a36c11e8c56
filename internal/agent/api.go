package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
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

	baseURLVariable, headersVariable, defaultBaseURL string
	// basePath is what a client expects its base URL to end in.
	basePath string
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
		"With a Claude subscription, run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN instead",
	baseURLVariable: "ANTHROPIC_BASE_URL",
	headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
	defaultBaseURL:  "https://api.anthropic.com",
}

// OpenAI's kinds of credential. No variable holds a ChatGPT login.
const (
	openAIKey    Kind = "OPENAI_API_KEY"
	chatGPTLogin Kind = "a ChatGPT login"
)

var openAI = API{
	Name:            "openai",
	Endpoints:       []string{"POST /v1/responses", "POST /v1/responses/compact", "POST /v1/chat/completions", "GET /v1/models"},
	Kinds:           []Kind{openAIKey},
	HowToGetOne:     "Set OPENAI_API_KEY to a key from https://platform.openai.com/api-keys",
	baseURLVariable: "OPENAI_BASE_URL",
	defaultBaseURL:  "https://api.openai.com/v1",
	basePath:        "/v1",
}

// APIs lists the model APIs.
var APIs = []API{anthropic, openAI}

// Path is an endpoint's path below the base URL.
func (a API) Path(endpoint string) string { return strings.TrimPrefix(endpoint, a.basePath) }

// Variables are those that say where the API is and how to log in. They belong together:
// a key is never sent to another shell's base URL.
func (a API) Variables() []string {
	variables := []string{a.baseURLVariable, a.headersVariable}
	for _, kind := range a.Kinds {
		variables = append(variables, string(kind))
	}
	return variables
}

// Credential returns the kind that the environment holds, or "".
func (a API) Credential(getenv func(string) string) Kind {
	for _, kind := range a.Kinds {
		if strings.TrimSpace(getenv(string(kind))) != "" {
			return kind
		}
	}
	return ""
}

// Upstream is where the gateway sends calls, and what it adds to them.
type Upstream struct {
	URL    *url.URL
	Header http.Header
	Secret string
}

// Upstream reads the user's environment.
func (a API) Upstream(getenv func(string) string) (Upstream, error) {
	kind := a.Credential(getenv)
	if kind == "" {
		return Upstream{}, fmt.Errorf("there is no model credential on the host\n%s", a.HowToGetOne)
	}
	base, err := url.Parse(cmp.Or(strings.TrimSpace(getenv(a.baseURLVariable)), a.defaultBaseURL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return Upstream{}, fmt.Errorf("%s on the host is not a URL that starts with https:// or http://", a.baseURLVariable)
	}
	u := Upstream{URL: base, Header: http.Header{}, Secret: strings.TrimSpace(getenv(string(kind)))}
	for line := range strings.Lines(getenv(a.headersVariable)) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			u.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if kind == anthropicKey {
		u.Header.Set("X-Api-Key", u.Secret)
	} else {
		u.Header.Set("Authorization", "Bearer "+u.Secret)
	}
	return u, nil
}
