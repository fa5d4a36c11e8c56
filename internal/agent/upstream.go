package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// A ChatGPT login opens this server, and not the API.
	chatGPTURL         = "https://chatgpt.com/backend-api/codex"
	chatGPTURLVariable = "AGENTBOX_CHATGPT_BASE_URL"
	accountHeader      = "Chatgpt-Account-Id"

	// oauthBeta must come with a Claude login.
	oauthBeta  = "oauth-2025-04-20"
	betaHeader = "Anthropic-Beta"
)

// ErrNoCredential means that neither the environment nor any stored login opens an API.
var ErrNoCredential = errors.New("there is no model credential on the host")

// Credential is a key or an access token of the user's. It is never a refresh token.
type Credential struct {
	Kind   Kind
	Secret string
	// Source says where it was found. Remedy says how to renew it, if it is a stored one.
	Source, Remedy string

	// shortLived is set for one that only the host's own agent can renew.
	shortLived bool
	expires    time.Time
	account    string
}

// Upstream is where the gateway sends calls, and what it adds to them.
type Upstream struct {
	Credential
	URL           *url.URL
	customHeaders string
}

// Upstream finds the user's first credential of a kind that is accepted. A nil accepts takes any.
func (a API) Upstream(getenv func(string) string, accepts func(Kind) bool) (Upstream, error) {
	credential, err := a.credential(getenv, func(kind Kind) bool { return accepts == nil || accepts(kind) })
	if err != nil {
		return Upstream{}, err
	}
	// The next credential does not step in: it might be billed to another account.
	if !credential.expires.IsZero() && time.Now().After(credential.expires) {
		return Upstream{}, fmt.Errorf("%s has expired\n%s", credential.Source, credential.Remedy)
	}
	variable, fallback := a.baseURLVariable, a.defaultBaseURL
	if credential.Kind == chatGPTLogin {
		variable, fallback = chatGPTURLVariable, chatGPTURL
	}
	base, err := url.Parse(cmp.Or(strings.TrimSpace(getenv(variable)), fallback))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return Upstream{}, fmt.Errorf("%s on the host is not a URL that starts with https:// or http://", variable)
	}
	return Upstream{credential, base, getenv(a.headersVariable)}, nil
}

func (a API) credential(getenv func(string) string, accepts func(Kind) bool) (Credential, error) {
	for _, kind := range a.Kinds {
		if secret := strings.TrimSpace(getenv(string(kind))); secret != "" && accepts(kind) {
			return Credential{Kind: kind, Secret: secret, Source: string(kind)}, nil
		}
	}
	for _, read := range a.stores {
		credential, err := read(getenv)
		if credential.Kind != "" && !accepts(credential.Kind) {
			continue
		}
		if err != nil {
			return Credential{}, fmt.Errorf("%s cannot be read: %w\n%s", credential.Source, err, credential.Remedy)
		}
		if credential.Secret != "" {
			return credential, nil
		}
	}
	return Credential{}, ErrNoCredential
}

// Authorize puts the credential in the headers of a box's call, in place of whatever the box sent.
func (u Upstream) Authorize(header http.Header) {
	for _, name := range []string{"Authorization", "X-Api-Key", accountHeader} {
		header.Del(name)
	}
	for line := range strings.Lines(u.customHeaders) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if u.Kind == anthropicKey {
		header.Set("X-Api-Key", u.Secret)
	} else {
		header.Set("Authorization", "Bearer "+u.Secret)
	}
	if u.account != "" {
		header.Set(accountHeader, u.account)
	}

	// The box's agent may have started when the host had another kind of credential.
	betas := strings.FieldsFunc(strings.Join(header.Values(betaHeader), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if u.Kind == claudeLogin && !slices.Contains(betas, oauthBeta) {
		betas = append(betas, oauthBeta)
	} else if u.Kind == anthropicKey {
		betas = slices.DeleteFunc(betas, func(beta string) bool { return beta == oauthBeta })
	}
	if header.Del(betaHeader); len(betas) > 0 {
		header.Set(betaHeader, strings.Join(betas, ","))
	}
}

// usable reports whether the host has a working credential of a kind that is accepted.
func (a API) usable(getenv func(string) string, accepts func(Kind) bool) bool {
	_, err := a.Upstream(getenv, accepts)
	return err == nil
}
