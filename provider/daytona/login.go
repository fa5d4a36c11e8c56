package daytona

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/rest"
)

const (
	defaultBase = "https://app.daytona.io/api"
	keysPage    = "https://app.daytona.io/dashboard/keys"
)

// login is a token, and where it is good.
type login struct {
	source, base, token string
	// organization goes with a JWT. An API key belongs to one already.
	organization string
}

// place stays the same when a JWT is renewed, and gives nothing of a key away.
func (l login) place() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(l.base+"\n"+cmp.Or(l.organization, l.token))))
}

func (d *driver) LoginFields() []provider.LoginField {
	return []provider.LoginField{{Name: "token", Prompt: "Daytona API key, from " + keysPage, Secret: true}}
}

func (d *driver) Login(ctx context.Context, values map[string]string) error {
	l, err := d.complete(login{source: "your input", token: values["token"]})
	if err != nil {
		return err
	}
	if _, err := d.apiFor(l).check(ctx); err != nil {
		return err
	}
	return cloud.KeepLogin(d.config, map[string]string{"token": l.token, "url": l.base})
}

func (d *driver) LoginSource() (string, error) {
	l, err := d.login()
	return l.source, err
}

// login returns the very login that the place was made with, or else the first that there is.
func (d *driver) login() (login, error) {
	var first login
	var firstErr error
	for _, read := range []func() (login, error){d.keyLogin, d.jwtLogin, d.keptLogin, d.cliLogin} {
		l, err := read()
		if err == nil && l.token == "" {
			continue
		} else if err == nil {
			l, err = d.complete(l)
		}
		if d.config.Place == "" || err == nil && d.config.Place == l.place() {
			return l, unavailable(err)
		}
		if first.token == "" && firstErr == nil {
			first = l
			firstErr = err
		}
	}
	if first.token == "" && firstErr == nil {
		firstErr = errors.New("there is no Daytona login: run `agentbox daytona login`, or set " + keyVariable)
	}
	return first, unavailable(firstErr)
}

// complete gives a login its address, and checks the form of both.
func (d *driver) complete(l login) (login, error) {
	l.token = strings.TrimSpace(l.token)
	l.organization = strings.TrimSpace(l.organization)
	l.base = strings.TrimRight(cmp.Or(strings.TrimSpace(d.getenv(baseVariable)), l.base, defaultBase), "/")
	if l.token == "" || strings.ContainsFunc(l.token+l.organization, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return l, fmt.Errorf("the Daytona token from %s is not one word of plain text: copy it again, and run `agentbox daytona login`", l.source)
	}
	if err := rest.CheckBase(l.base); err != nil {
		return l, fmt.Errorf("the address of Daytona's API is unusable, as %w: set %s to another", err, baseVariable)
	}
	return l, nil
}

func (d *driver) keyLogin() (login, error) {
	return login{source: keyVariable, token: d.getenv(keyVariable)}, nil
}

func (d *driver) jwtLogin() (login, error) {
	l := login{source: jwtVariable, token: d.getenv(jwtVariable), organization: d.getenv(organizationVariable)}
	if l.token != "" && l.organization == "" {
		return l, fmt.Errorf("%s needs %s: set that too", jwtVariable, organizationVariable)
	}
	return l, nil
}

func (d *driver) keptLogin() (login, error) {
	values, err := cloud.KeptLogin(d.config)
	if err != nil {
		return login{}, fmt.Errorf("%w: run `agentbox daytona login`", err)
	}
	return login{source: cloud.LoginPath(d.config), token: values["token"], base: values["url"]}, nil
}

// cliFile is where Daytona's own command keeps its logins.
type cliFile struct {
	ActiveProfile string
	Profiles      []struct {
		ID, ActiveOrganizationID string
		API                      struct {
			URL, Key string
			Token    struct {
				AccessToken string
				ExpiresAt   time.Time
			}
		}
	}
}

func (d *driver) cliLogin() (login, error) {
	path := filepath.Join(d.cliDir(), "config.json")
	// A relative path would lead into whichever repository the user is in.
	if !filepath.IsAbs(path) {
		return login{}, nil
	}
	var file cliFile
	if err := cloud.ReadVendorFile(path, cloud.DecodeJSON, &file); err != nil {
		return login{}, fmt.Errorf("%w: mend it, or run `agentbox daytona login`", err)
	}
	for _, profile := range file.Profiles {
		key := profile.API.Key
		token := profile.API.Token
		switch {
		case profile.ID != file.ActiveProfile:
		case key != "" || token.AccessToken == "":
			return login{source: path, base: profile.API.URL, token: key}, nil
		case !token.ExpiresAt.IsZero() && token.ExpiresAt.Before(time.Now()):
			return login{}, fmt.Errorf("the login in %s has expired: run `daytona login`, or `agentbox daytona login`", path)
		default:
			return login{source: path, base: profile.API.URL, token: token.AccessToken, organization: profile.ActiveOrganizationID}, nil
		}
	}
	return login{}, nil
}

func (d *driver) cliDir() string {
	home := d.getenv("HOME")
	settings := cmp.Or(d.getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		settings = filepath.Join(home, "Library", "Application Support")
	}
	return cmp.Or(d.getenv(cliVariable), filepath.Join(settings, "daytona"))
}
