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

// login is a token, where it was found, and the API that it is for.
type login struct {
	source, base, token string
	// organization goes with a JWT. An API key belongs to one already.
	organization string
}

// place stays the same when a JWT is renewed, and does not reveal an API key.
func (l login) place() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(l.base+"\n"+cmp.Or(l.organization, l.token))))
}

func (d *driver) LoginFields() []provider.LoginField {
	return []provider.LoginField{{Name: "token", Prompt: "Daytona API key, from " + keysPage, Secret: true}}
}

func (d *driver) Login(ctx context.Context, values map[string]string) error {
	l, err := completeLogin(d.config, login{source: "your input", token: values["token"]})
	if err != nil {
		return err
	}
	if _, err := d.apiFor(l).check(ctx); err != nil {
		return err
	}
	return cloud.SaveLogin(d.config, map[string]string{"token": l.token, "url": l.base})
}

func (d *driver) LoginSource() (string, error) {
	l, err := findLogin(d.config)
	return l.source, err
}

// findLogin returns the login that config.Place was made with, or else the first that is set.
func findLogin(config provider.Config) (login, error) {
	var first login
	var firstErr error
	for _, read := range []func(provider.Config) (login, error){keyLogin, jwtLogin, savedLogin, cliLogin} {
		l, err := read(config)
		if err == nil && l.token == "" {
			continue
		} else if err == nil {
			l, err = completeLogin(config, l)
		}
		if config.Place == "" || err == nil && config.Place == l.place() {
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

// completeLogin fills in the API's address, and validates it and the token.
func completeLogin(config provider.Config, l login) (login, error) {
	l.token = strings.TrimSpace(l.token)
	l.organization = strings.TrimSpace(l.organization)
	l.base = strings.TrimRight(cmp.Or(strings.TrimSpace(cloud.Getenv(config, baseVariable)), l.base, defaultBase), "/")
	invalid := func(r rune) bool { return r <= ' ' || r > '~' }
	if l.token == "" || strings.ContainsFunc(l.token, invalid) || strings.ContainsFunc(l.organization, invalid) {
		return l, fmt.Errorf("the Daytona token from %s is not one word of plain text: copy it again, and run `agentbox daytona login`", l.source)
	}
	if err := rest.CheckBase(l.base); err != nil {
		return l, fmt.Errorf("the address of Daytona's API is unusable, as %w: set %s to another", err, baseVariable)
	}
	return l, nil
}

func keyLogin(config provider.Config) (login, error) {
	return login{source: keyVariable, token: cloud.Getenv(config, keyVariable)}, nil
}

func jwtLogin(config provider.Config) (login, error) {
	l := login{source: jwtVariable, token: cloud.Getenv(config, jwtVariable), organization: cloud.Getenv(config, organizationVariable)}
	if l.token != "" && l.organization == "" {
		return l, fmt.Errorf("%s needs %s: set that too", jwtVariable, organizationVariable)
	}
	return l, nil
}

func savedLogin(config provider.Config) (login, error) {
	values, err := cloud.ReadLogin(config)
	if err != nil {
		return login{}, fmt.Errorf("%w: run `agentbox daytona login`", err)
	}
	return login{source: cloud.LoginPath(config), token: values["token"], base: values["url"]}, nil
}

// cliFile is the settings file of Daytona's CLI.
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

func cliLogin(config provider.Config) (login, error) {
	path := filepath.Join(cliDir(config), "config.json")
	// A relative path would lead into whichever repository the user is in.
	if !filepath.IsAbs(path) {
		return login{}, nil
	}
	var file cliFile
	if err := cloud.ReadVendorFile(path, cloud.DecodeJSON, &file); err != nil {
		return login{}, fmt.Errorf("%w: fix it, or run `agentbox daytona login`", err)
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

func cliDir(config provider.Config) string {
	home := cloud.Getenv(config, "HOME")
	settings := cmp.Or(cloud.Getenv(config, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		settings = filepath.Join(home, "Library", "Application Support")
	}
	return cmp.Or(cloud.Getenv(config, cliVariable), filepath.Join(settings, "daytona"))
}
