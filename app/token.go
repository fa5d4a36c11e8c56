package app

import (
	"errors"
	"io/fs"
	"os"

	"agentbox/internal/agent"
	"agentbox/internal/model"
)

// AccountSource says where the credential comes from that a new box would use for an agent.
func AccountSource(a agent.Agent) (string, error) {
	accounts, err := a.Choose(agent.Start{Getenv: os.Getenv})
	if err != nil {
		return "", err
	}
	return accounts[0].Source, nil
}

// StoreToken stores a long-lived token for an agent's subscription, and warns if another credential takes precedence.
func StoreToken(ui UI, a agent.Agent, token string) error {
	if err := model.StoreToken(os.Getenv, token); err != nil {
		return err
	}
	notify(ui, "The token is kept in %s.", model.TokenFile(os.Getenv))
	if source, err := AccountSource(a); err != nil || source != model.StoredTokenSource {
		notify(ui, "A variable or a setting of %s takes precedence over it: see `agentbox %s login --status`.", a.Title, a.Name)
	}
	notify(ui, "A box that exists keeps its account until `agentbox %s start BOX`.", a.Name)
	return nil
}

// RemoveToken deletes the token that StoreToken stored.
func RemoveToken() (Result, error) {
	err := os.Remove(model.TokenFile(os.Getenv))
	if errors.Is(err, fs.ErrNotExist) {
		return resultf("No token is kept."), nil
	}
	return resultf("Removed the token. It stays valid until you revoke it in your Claude account, " +
		"and boxes that use it go on until the relay stops."), err
}
