package agent

import (
	"errors"
	"fmt"

	"agentbox/internal/link"
)

// Access is how an agent in a box reaches one API.
type Access struct {
	Kind Kind
	// BaseURL is what the API's own base URL variable would hold: without /v1 for Anthropic, with it for OpenAI.
	BaseURL string
	// Key is a placeholder, unless the user has chosen to put the real one in the box.
	Key string
}

// Access finds the host's credentials for the agent's APIs, and fails if it has none for any.
// With direct set, the box gets the real one and calls the API itself.
func (a Agent) Access(getenv func(string) string, direct bool) (map[string]Access, error) {
	access := map[string]Access{}
	var missing error
	for _, api := range a.APIs {
		upstream, err := api.Upstream(getenv)
		switch {
		case err != nil:
			missing = errors.Join(missing, err)
		case a.Accepts != nil && !a.Accepts(api.Credential(getenv)):
			missing = errors.Join(missing, fmt.Errorf("it cannot use %s", api.Credential(getenv)))
		case direct:
			access[api.Name] = Access{api.Credential(getenv), upstream.URL.String(), upstream.Secret}
		default:
			access[api.Name] = Access{api.Credential(getenv), "http://" + link.Gateway + "/" + api.Name + api.basePath, Placeholder}
		}
	}
	if len(access) == 0 && missing != nil {
		return nil, fmt.Errorf("%s cannot start: %w", a.Title, missing)
	}
	return access, nil
}

// variables points a box's programs at the API, and clears the other kinds of credential.
func (a API) variables(access Access) map[string]string {
	env := map[string]string{a.baseURLVariable: access.BaseURL}
	for _, kind := range a.Kinds {
		env[string(kind)] = ""
	}
	env[string(access.Kind)] = access.Key
	return env
}
