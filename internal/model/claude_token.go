package model

import (
	"errors"
	"fmt"
	"strings"

	"agentbox/internal/hostfile"
	"agentbox/internal/ondisk"
)

// MaxToken is the length in bytes of the longest token that can be stored.
const MaxToken = 4096

// StoredTokenSource is the Source of an account that uses that token.
const StoredTokenSource = "the token from `agentbox claude login`"

// TokenFile is where the long-lived token of a Claude subscription is stored.
func TokenFile(getenv func(string) string) string {
	return hostfile.Path(getenv, "AGENTBOX_HOME", ".agentbox", "credentials/claude-token")
}

// StoreToken writes that token to a file that only the user can read.
func StoreToken(getenv func(string) string, token string) error {
	if len(token) > MaxToken {
		return fmt.Errorf("a token is limited to %d bytes", MaxToken)
	}
	token = strings.TrimSpace(token)
	switch {
	case token == "":
		return errors.New("no token was given\n`claude setup-token` makes one")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("that is not a token, which is one word of ASCII\nGive only the token that `claude setup-token` prints")
	case strings.HasPrefix(token, "sk-ant-api"):
		return errors.New("that is an API key, not a subscription's token\nSet ANTHROPIC_API_KEY to it instead")
	case strings.HasPrefix(token, "sk-ant-ort"):
		return errors.New("that is a refresh token, which agentbox never uses\n`claude setup-token` makes a long-lived token")
	}
	if err := ondisk.Replace(TokenFile(getenv), strings.NewReader(token+"\n"), 0o600); err != nil {
		return fmt.Errorf("store the token: %w", err)
	}
	return nil
}

// ReadStoredToken reads the stored token. Its Secret is empty if there is none.
func ReadStoredToken(getenv func(string) string) (Credential, error) {
	token, err := hostfile.Read(TokenFile(getenv), hostfile.MaxLogin)
	c := Credential{
		Kind: ClaudeLogin, Secret: strings.TrimSpace(string(token)),
		Source: StoredTokenSource, Remedy: "On the host, run `agentbox claude login` and start the agent again",
	}
	return c, c.Unreadable(err)
}
