package store

import (
	"context"
	"errors"
	"io/fs"

	"agentbox/internal/model"
)

// accountsDocument is a file of its own, since a worker of an earlier release would drop it from the record.
const accountsDocument = "accounts"

// Accounts reads those that a box keeps. Their Agents is nil for a box that an earlier release made.
func (s Store) Accounts(id string) (accounts model.BoxAccounts, err error) {
	err = s.ReadDocument(id, accountsDocument, &accounts)
	if errors.Is(err, fs.ErrNotExist) {
		return accounts, nil
	}
	return accounts, err
}

// PutAccounts replaces them. It is for a box that no other command knows of yet.
func (s Store) PutAccounts(id string, agents map[string]model.Accounts) error {
	return s.WriteDocument(id, accountsDocument, model.BoxAccounts{Version: formatVersion, Agents: agents})
}

// UpdateAccounts changes them, while no other command does.
func (s Store) UpdateAccounts(ctx context.Context, id string, change func(map[string]model.Accounts) map[string]model.Accounts) error {
	return s.locked(ctx, func() error {
		if _, err := s.Get(id); err != nil {
			return err
		}
		accounts, err := s.Accounts(id)
		if err != nil {
			return err
		}
		return s.PutAccounts(id, change(accounts.Agents))
	})
}

// NeedsAccount reports whether the box's agent can run only while the host has the secrets of its account.
func (b Box) NeedsAccount() bool {
	return b.Agent != nil && (!b.Agent.DirectModel || b.State == Queued)
}
