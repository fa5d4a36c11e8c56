package daytona

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// A place is a hash of the login, because that needs no request. Each place's organization is cached on disk, so that
// a new key of the same organization still reaches the boxes of the old key.

// Place is empty while there is no login.
func (d *driver) Place() string {
	if d.config.Place != "" {
		return d.config.Place
	}
	if l, err := findLogin(d.config); err == nil {
		return l.place()
	}
	return ""
}

func (d *driver) Check(ctx context.Context) (string, error) {
	a, err := d.api(ctx)
	if err != nil {
		return "", err
	}
	return a.check(ctx)
}

// api returns a client for the place.
// It refuses a login to another account, where the place's machines would appear to be missing.
func (d *driver) api(ctx context.Context) (api, error) {
	l, err := findLogin(d.config)
	if err != nil {
		return api{}, err
	}
	a := d.apiFor(l)
	if d.config.Place == "" || d.config.Place == l.place() {
		return a, nil
	}
	placeAccount, err := a.cachedAccount(d.config.Place)
	if err != nil {
		return api{}, err
	}
	loginAccount, err := a.account(ctx)
	if err != nil {
		return api{}, err
	}
	if placeAccount == "" || placeAccount != loginAccount {
		return api{}, unavailable(fmt.Errorf("this was made in another Daytona account than that of the token from %s: "+
			"run `agentbox daytona login` with the key that made it", l.source))
	}
	return a, nil
}

func (a api) accountPath(place string) string {
	return filepath.Join(a.config.Dir, "accounts", url.PathEscape(place))
}

func (a api) cachedAccount(place string) (string, error) {
	account, err := ondisk.ReadOptional(a.accountPath(place))
	return string(account), err
}

// account returns the login's organization and server, and caches them. It is empty if the server does not say.
func (a api) account(ctx context.Context) (string, error) {
	if known, err := a.cachedAccount(a.login.place()); known != "" || err != nil {
		return known, err
	}
	organization, err := a.organization(ctx)
	if organization == "" || err != nil {
		return "", err
	}
	account := organization + " at " + a.login.base
	return account, ondisk.Replace(a.accountPath(a.login.place()), strings.NewReader(account), 0o600)
}

func (a api) organization(ctx context.Context) (string, error) {
	if a.login.organization != "" {
		return a.login.organization, nil
	}
	var key struct{ OrganizationID string }
	err := a.get(ctx, "/api-keys/current", nil, &key)
	return key.OrganizationID, err
}

func (a api) check(ctx context.Context) (string, error) {
	if err := a.get(ctx, "/sandbox", url.Values{"limit": {"1"}}, &struct{}{}); err != nil {
		return "", err
	}
	account, err := a.account(ctx)
	if account == "" {
		return "Daytona at " + text.Line(a.login.base), err
	}
	return "Daytona organization " + text.Line(account), err
}
