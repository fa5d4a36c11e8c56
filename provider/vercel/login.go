package vercel

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"agentbox/provider"
	"agentbox/provider/internal/cloud"
	"agentbox/provider/internal/outage"
)

// Variables are the environment variables that the provider reads.
var Variables = []string{
	"VERCEL_TOKEN", "VERCEL_AUTH_TOKEN", "VERCEL_OIDC_TOKEN", "VERCEL_TEAM_ID", "VERCEL_ORG_ID", "VERCEL_PROJECT_ID",
	"VERCEL_API_URL", "HOME", "XDG_DATA_HOME",
}

const (
	// defaultProject is where Vercel's own tools put sandboxes when no project is named.
	defaultProject = "vercel-sandbox-default-project"
	logIn          = "run `agentbox vercel login`"
)

var (
	tokenForm = regexp.MustCompile(`^[!-~]+$`)
	nameForm  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]{0,127}$`) })
)

// login is a token, where it was found, and what it is used for.
type login struct{ token, source, team, project string }

func (l login) place() string { return l.team + "/" + l.project }

func (l login) validate() error {
	switch {
	case !tokenForm.MatchString(l.token):
		return fmt.Errorf("the token from %s has characters that none has: %s", l.source, logIn)
	case l.team == "":
		return fmt.Errorf("the token from %s comes with no team: set VERCEL_TEAM_ID, or %s", l.source, logIn)
	case !nameForm().MatchString(l.team) || !nameForm().MatchString(l.project):
		return fmt.Errorf("%.80q is not the form of a team and a project at Vercel: check VERCEL_TEAM_ID and VERCEL_PROJECT_ID, or %s", l.place(), logIn)
	}
	return nil
}

// login takes the first that has a team. A box stays in its place, so a login for that team comes before any other.
func (d *driver) login() (login, error) {
	team, project, placed := strings.Cut(d.config.Place, "/")
	var chosen login
	var problems []error
	for _, find := range []func() (login, error){d.fromVariables, d.fromKept, d.fromOIDC, d.fromCLI} {
		found, err := find()
		if err != nil {
			problems = append(problems, err)
		}
		if err != nil || found.token == "" {
			continue
		}
		// Another login may be another account, so it does not stand in for one that is broken.
		if found.team != "" && (found.team == team || !placed && problems == nil) {
			chosen = found
			break
		}
		if placed || found.team == "" {
			chosen = cmp.Or(chosen, found)
		}
	}
	if chosen.token == "" {
		return login{}, outage.Mark(cmp.Or(errors.Join(problems...), errors.New("there is no token for Vercel: set VERCEL_TOKEN, or "+logIn)))
	}
	chosen.team = cmp.Or(team, chosen.team)
	chosen.project = cmp.Or(project, chosen.project, defaultProject)
	if err := chosen.validate(); err != nil {
		return login{}, outage.Mark(err)
	}
	return chosen, nil
}

func (d *driver) getenv(name string) string { return strings.TrimSpace(cloud.Getenv(d.config, name)) }

// scoped prefers the team and the project that the variables name. A project is only ever its own team's.
func (d *driver) scoped(l login) login {
	if team := cmp.Or(d.getenv("VERCEL_TEAM_ID"), d.getenv("VERCEL_ORG_ID")); team != "" && team != l.team {
		l.team = team
		l.project = ""
	}
	l.project = cmp.Or(d.getenv("VERCEL_PROJECT_ID"), l.project)
	return l
}

func (d *driver) fromVariables() (login, error) {
	for _, name := range []string{"VERCEL_TOKEN", "VERCEL_AUTH_TOKEN"} {
		if token := d.getenv(name); token != "" {
			return d.scoped(login{token: token, source: name}), nil
		}
	}
	return login{}, nil
}

func (d *driver) fromKept() (login, error) {
	kept, err := cloud.KeptLogin(d.config)
	if err != nil {
		return login{}, fmt.Errorf("%w: %s", err, logIn)
	}
	return d.scoped(login{token: kept["token"], source: cloud.LoginPath(d.config), team: kept["team"], project: kept["project"]}), nil
}

// fromOIDC reads a token that names its own team and project. Vercel checks the signature.
func (d *driver) fromOIDC() (login, error) {
	const source = "VERCEL_OIDC_TOKEN"
	token := d.getenv(source)
	if token == "" {
		return login{}, nil
	}
	var claims struct {
		Team    string `json:"owner_id"`
		Project string `json:"project_id"`
		Expiry  int64  `json:"exp"`
	}
	_, signed, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(signed, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return login{}, errors.New(source + " is not an OIDC token: unset it, or " + logIn)
	}
	if expired(claims.Expiry) {
		return login{}, errors.New(source + " has expired: get another with `vercel env pull`, or " + logIn)
	}
	return login{token: token, source: source, team: claims.Team, project: claims.Project}, nil
}

// fromCLI never renews the token, which would take it away from its owner.
func (d *driver) fromCLI() (login, error) {
	home := d.getenv("HOME")
	for _, data := range []string{d.getenv("XDG_DATA_HOME"), filepath.Join(home, ".local/share"), filepath.Join(home, "Library/Application Support")} {
		if !filepath.IsAbs(data) {
			continue
		}
		var auth struct {
			Token     string
			ExpiresAt int64
		}
		var settings struct{ CurrentTeam string }
		source := filepath.Join(data, "com.vercel.cli", "auth.json")
		if err := errors.Join(
			cloud.ReadVendorFile(source, cloud.DecodeJSON, &auth),
			cloud.ReadVendorFile(filepath.Join(filepath.Dir(source), "config.json"), cloud.DecodeJSON, &settings),
		); err != nil {
			return login{}, fmt.Errorf("%w: run `vercel login`, or %s", err, logIn)
		}
		if auth.Token == "" {
			continue
		}
		if expired(auth.ExpiresAt) {
			return login{}, fmt.Errorf("the token in %s has expired: renew it with `vercel whoami`, or %s", source, logIn)
		}
		return d.scoped(login{token: strings.TrimSpace(auth.Token), source: source, team: settings.CurrentTeam}), nil
	}
	return login{}, nil
}

func expired(seconds int64) bool { return seconds != 0 && time.Now().Unix() >= seconds }

func (*sandboxes) LoginFields() []provider.LoginField {
	return []provider.LoginField{
		{Name: "token", Prompt: "A token from https://vercel.com/account/tokens", Secret: true},
		{Name: "team", Prompt: "The team's id, such as team_a1b2; your default team if left out", Optional: true},
		{Name: "project", Prompt: "The project's id or name; " + defaultProject + " if left out", Optional: true},
	}
}

func (s *sandboxes) LoginSource() (string, error) {
	login, err := s.driver.login()
	return login.source, err
}

func (s *sandboxes) Login(ctx context.Context, values map[string]string) error {
	if !tokenForm.MatchString(values["token"]) {
		return errors.New("the token is empty, or has characters that none has")
	}
	a, err := s.driver.apiFor(login{token: values["token"], source: "this login", team: values["team"], project: cmp.Or(values["project"], defaultProject)})
	if err != nil {
		return err
	}
	if a.team == "" {
		if a.team, err = a.defaultTeam(ctx); err != nil {
			return err
		}
	}
	if err := a.validate(); err != nil {
		return err
	}
	if err := a.check(ctx); err != nil {
		return err
	}
	return cloud.KeepLogin(s.driver.config, map[string]string{"token": a.token, "team": a.team, "project": a.project})
}
