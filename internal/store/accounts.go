package store

import (
	"context"
	"errors"
	"io/fs"

	"agentbox/internal/model"
)

// accountsDocument is a separate file, since a worker of an earlier release would drop it from the record.
const accountsDocument = "accounts"

// AccountStore holds the model accounts of each box, without their secrets.
type AccountStore struct{ folder }

// Get reads a box's accounts. Agents is nil for a box that an earlier release made.
func (s AccountStore) Get(id string) (accounts model.BoxAccounts, err error) {
	err = Documents(s).Read(id, accountsDocument, &accounts)
	if errors.Is(err, fs.ErrNotExist) {
		return accounts, nil
	}
	return accounts, err
}

// Put replaces a box's accounts without a lock, so it is only for a box that is being created.
func (s AccountStore) Put(id string, agents map[string]model.Accounts) error {
	return Documents(s).Write(id, accountsDocument, model.BoxAccounts{Version: formatVersion, Agents: agents})
}

// Update changes a box's accounts under the store's lock.
func (s AccountStore) Update(ctx context.Context, id string, change func(map[string]model.Accounts)) error {
	return s.locked(ctx, func() error {
		if _, err := At(s.home).Get(id); err != nil {
			return err
		}
		accounts, err := s.Get(id)
		if err != nil {
			return err
		}
		if accounts.Agents == nil {
			accounts.Agents = map[string]model.Accounts{}
		}
		change(accounts.Agents)
		return s.Put(id, accounts.Agents)
	})
}

// NeedsAccount reports whether the box's agent can run only while the host has the secrets of its account.
func (b Box) NeedsAccount() bool {
	return b.Agent != nil && (!b.Agent.DirectModel || b.State == Queued)
}
