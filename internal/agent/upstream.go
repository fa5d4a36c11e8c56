package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"agentbox/internal/environ"
)

const (
	accountHeader = "Chatgpt-Account-Id"
	keyHeader     = "X-Api-Key"

	// oauthBeta must come with a Claude login.
	oauthBeta  = "oauth-2025-04-20"
	betaHeader = "Anthropic-Beta"

	// minSecret is the length below which a header's value is not taken for a secret.
	minSecret = 8
)

// payerHeaders say who pays for a call, so a box may set none of them.
var payerHeaders = []string{"Authorization", keyHeader, "Api-Key", accountHeader, "Openai-Organization", "Openai-Project"}

// errNoCredential means that the host has nothing with which the agent would call an API.
var errNoCredential = errors.New("there is no model credential on the host")

// Credential is a key or an access token of the user's. It is never a refresh token.
type Credential struct {
	Kind Kind
	// Secret is empty for a server that asks for none.
	Secret string
	// Source says where it was found. Remedy says how to renew it, if it is a stored one.
	Source, Remedy string
	// Login is the file of one that only the host's own agent can renew, and Owner is whose it is, if that is known.
	Login, Owner string

	expires time.Time
	// plan is that of a Claude subscription, if it is known.
	plan string
}

// Upstream is where the gateway sends an account's calls, and what it adds to them. It holds secrets.
type Upstream struct {
	Credential
	// URL is the base URL, which includes any /v1.
	URL    string
	Header http.Header
	// Env holds the variables with which it was found.
	Env environ.List

	// gatewayOnly is set if a key and a URL are not all that the agent would need to call it itself.
	gatewayOnly bool
}

// Server is the host and port that calls go to.
func (u Upstream) Server() string {
	base, err := url.Parse(u.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" {
		return ""
	}
	return base.Host
}

// fingerprint tells one account from another. A login's stays the same when its token is renewed.
func (u Upstream) fingerprint() string {
	secret := u.Secret
	if u.Login != "" {
		secret = ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q", u.Kind, secret, u.Login, u.Owner, u.URL, u.Header)))
}

// Current reads a login again, since the host's agent may have renewed it. It refuses one that is now another account's.
func (u Upstream) Current() (Upstream, error) {
	if u.Login == "" {
		return u, nil
	}
	now, err := u.readLogin()
	switch {
	case err != nil:
		return u, err
	case now.Secret == "":
		return u, fmt.Errorf("%s is gone\nLog in again on the host", u.Source)
	case now.Kind != u.Kind, u.Owner != "" && now.Owner != "" && now.Owner != u.Owner:
		return u, fmt.Errorf("%s is now that of another account than this box's\n"+
			"On the host, log in as before, or start the agent in this box again to switch", u.Source)
	}
	u.Credential = now
	return u, u.checkExpiry()
}

func (u Upstream) readLogin() (Credential, error) {
	if u.Kind == chatGPTLogin {
		return codexLogin(u.Env.Get)
	}
	login, err := claudeCodeLogin(u.Env.Get)
	// Only a new token can be another account's, and the file that says whose it is can be large.
	if err != nil || login.Secret == u.Secret {
		return login, err
	}
	state, err := readClaudeState(u.Env.Get)
	login.Owner = state.owner()
	return login, err
}

func (c Credential) checkExpiry() error {
	if !c.expires.IsZero() && time.Now().After(c.expires) {
		return fmt.Errorf("%s has expired\n%s", c.Source, c.Remedy)
	}
	return nil
}

// Secrets lists what no answer may show to a box.
func (u Upstream) Secrets() (secrets []string) {
	if u.Secret != "" {
		secrets = append(secrets, u.Secret)
	}
	for _, values := range u.Header {
		if value := strings.TrimPrefix(values[0], "Bearer "); len(value) >= minSecret {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// Authorize puts the credential in the headers of a box's call, in place of whatever the box sent.
func (u Upstream) Authorize(header http.Header) {
	for _, name := range payerHeaders {
		header.Del(name)
	}
	if u.Kind == anthropicKey {
		header.Set(keyHeader, u.Secret)
	} else if u.Secret != "" {
		header.Set("Authorization", "Bearer "+u.Secret)
	}
	if u.Kind == chatGPTLogin && u.Owner != "" {
		header.Set(accountHeader, u.Owner)
	}
	for name := range u.Header {
		header.Set(name, u.Header.Get(name))
	}

	// The box's agent may have started with another kind of credential.
	betas := strings.FieldsFunc(strings.Join(header.Values(betaHeader), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if u.Kind == claudeLogin && !slices.Contains(betas, oauthBeta) {
		betas = append(betas, oauthBeta)
	} else if u.Kind == anthropicKey {
		betas = slices.DeleteFunc(betas, func(beta string) bool { return beta == oauthBeta })
	}
	header.Del(betaHeader)
	if len(betas) > 0 {
		header.Set(betaHeader, strings.Join(betas, ","))
	}
}
