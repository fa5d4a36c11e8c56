package daytona

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/internal/text"
)

// A place is a digest of a login, as that needs no request. So that a new key of the same organization
// still reaches the old key's boxes, each place's organization is written down when it is first learnt.

// Place is empty while there is no login.
func (d *driver) Place() string {
	if d.config.Place != "" {
		return d.config.Place
	}
	if l, err := d.login(); err == nil {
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

// api refuses a login to another account, in which the place's machines would seem to be gone.
func (d *driver) api(ctx context.Context) (api, error) {
	l, err := d.login()
	if err != nil {
		return api{}, err
	}
	a := d.apiFor(l)
	if d.config.Place == "" || d.config.Place == l.place() {
		return a, nil
	}
	theirs, err := d.knownAccount(d.config.Place)
	if err != nil {
		return api{}, err
	}
	ours, err := a.account(ctx)
	if err != nil {
		return api{}, err
	}
	if theirs == "" || theirs != ours {
		return api{}, unavailable(fmt.Errorf("this was made in another Daytona account than that of the token from %s: "+
			"run `agentbox daytona login` with the key that made it", l.source))
	}
	return a, nil
}

func (d *driver) accountPath(place string) string {
	return filepath.Join(d.config.Dir, "accounts", url.PathEscape(place))
}

func (d *driver) knownAccount(place string) (string, error) {
	account, err := os.ReadFile(d.accountPath(place))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(account), err
}

// account names the login's organization and server. It is empty if the server does not say.
func (a api) account(ctx context.Context) (string, error) {
	path := a.accountPath(a.as.place())
	if known, err := a.knownAccount(a.as.place()); known != "" || err != nil {
		return known, err
	}
	organization, err := a.organization(ctx)
	if organization == "" || err != nil {
		return "", err
	}
	account := organization + " at " + a.as.base
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return account, renameio.WriteFile(path, []byte(account), 0o600)
}

func (a api) organization(ctx context.Context) (string, error) {
	if a.as.organization != "" {
		return a.as.organization, nil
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
		return "Daytona at " + text.Line(a.as.base), err
	}
	return "Daytona organization " + text.Line(account), err
}
