package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentbox/internal/link"
)

// Access is how an agent in a box reaches one API.
type Access struct {
	Kind Kind
	// BaseURL is what the API's own base URL variable would hold: without /v1 for Anthropic, with it for OpenAI.
	BaseURL string
	// Key is a placeholder, unless the user has chosen to put the real one in the box.
	Key string
	// Source tells the user where on the host the credential is.
	Source string
}

// Access finds the host's credentials for the agent's APIs, and fails if it has none for any.
// With direct set, the box gets the real one and calls the API itself.
func (a Agent) Access(getenv func(string) string, direct bool) (map[string]Access, error) {
	access := map[string]Access{}
	var unusable error
	for _, api := range a.APIs {
		upstream, err := api.Upstream(getenv, a.Accepts)
		switch {
		case errors.Is(err, ErrNoCredential):
		case err != nil:
			unusable = cmp.Or(unusable, err)
		case direct && upstream.shortLived:
			unusable = cmp.Or(unusable, fmt.Errorf("%s is short-lived and a box could not renew it, so --model-credentials box cannot use it\n%s",
				upstream.Source, api.howToGetLasting))
		case direct:
			access[api.Name] = Access{upstream.Kind, upstream.URL.String(), upstream.Secret, upstream.Source}
		default:
			access[api.Name] = Access{upstream.Kind, "http://" + link.Gateway + "/" + api.Name + api.basePath, a.placeholder(), upstream.Source}
		}
	}
	if len(access) == 0 && len(a.APIs) > 0 {
		return nil, fmt.Errorf("%s cannot start: %w", a.Title, cmp.Or(unusable, a.noCredential()))
	}
	return access, nil
}

func (a Agent) noCredential() error {
	if len(a.APIs) == 1 && a.Accepts == nil {
		return fmt.Errorf("%w\n%s", ErrNoCredential, a.APIs[0].HowToGetOne)
	}
	var keys []string
	for _, api := range a.APIs {
		keys = append(keys, string(api.key))
	}
	return fmt.Errorf("%w that it can use\nSet %s to an API key", ErrNoCredential, strings.Join(keys, " or "))
}

// placeholder names an agent that takes only some kinds of credential, so that the gateway
// makes the same choice for it as Access does.
func (a Agent) placeholder() string {
	if a.Accepts == nil {
		return Placeholder
	}
	return a.Name + "-" + Placeholder
}

// Accepted returns the Accepts of the agent whose placeholder a call carries.
func Accepted(header http.Header) func(Kind) bool {
	key := cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	for _, a := range All {
		if key == a.placeholder() {
			return a.Accepts
		}
	}
	return nil
}

// variables points a box's programs at the API, and clears the other kinds of credential.
func (a API) variables(access Access) map[string]string {
	env := map[string]string{a.baseURLVariable: access.BaseURL}
	for _, kind := range a.Kinds {
		env[string(kind)] = ""
	}
	if slices.Contains(a.Kinds, access.Kind) {
		env[string(access.Kind)] = access.Key
	} else {
		env[string(a.key)] = access.Key
	}
	return env
}

// WithoutLogins is the agent as if the host had no stored logins, and only its environment.
func (a Agent) WithoutLogins() Agent {
	a.APIs = slices.Clone(a.APIs)
	for i := range a.APIs {
		a.APIs[i].stores = nil
	}
	return a
}
