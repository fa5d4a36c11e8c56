package agent

import "agentbox/internal/model"

//go:fix inline
type API = model.API

//go:fix inline
type Upstream = model.Upstream

//go:fix inline
type Account = model.Account

//go:fix inline
type Accounts = model.Accounts

//go:fix inline
type BoxAccounts = model.BoxAccounts

var APIs = model.APIs

//go:fix inline
const (
	Placeholder     = model.Placeholder
	MaxToken        = model.MaxToken
	KeptTokenSource = model.StoredTokenSource
)

//go:fix inline
func TokenFile(getenv func(string) string) string { return model.TokenFile(getenv) }

//go:fix inline
func KeepToken(getenv func(string) string, token string) error {
	return model.StoreToken(getenv, token)
}
