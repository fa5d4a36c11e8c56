package vercel

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"agentbox/internal/text"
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
	loginHint      = "run `agentbox vercel login`"
)

var (
	tokenPattern = text.LazyRegexp(`^[!-~]+$`)
	namePattern  = text.LazyRegexp(`^\w[\w.-]{0,127}$`)
)

// login is a token, where it was found, and what it is used for.
type login struct{ token, source, team, project string }

func (l login) place() string { return l.team + "/" + l.project }

func (l login) validate() error {
	switch {
	case !tokenPattern().MatchString(l.token):
		return fmt.Errorf("the token from %s has characters that a token cannot have: %s", l.source, loginHint)
	case l.team == "":
		return fmt.Errorf("the token from %s comes with no team: set VERCEL_TEAM_ID, or %s", l.source, loginHint)
	case !namePattern().MatchString(l.team) || !namePattern().MatchString(l.project):
		return fmt.Errorf("%.80q is not the form of a team and a project at Vercel: check VERCEL_TEAM_ID and VERCEL_PROJECT_ID, or %s", l.place(), loginHint)
	}
	return nil
}

// findLogin returns the first login that has a team. If config.Place is set, a login for that team comes first.
func findLogin(config provider.Config) (login, error) {
	team, project, hasPlace := strings.Cut(config.Place, "/")
	var chosen login
	var problems []error
	for _, find := range []func(provider.Config) (login, error){fromVariables, fromSaved, fromOIDC, fromCLI} {
		found, err := find(config)
		if err != nil {
			problems = append(problems, err)
		}
		if err != nil || found.token == "" {
			continue
		}
		// Do not fall back from a broken login to a later one, which may be another account.
		if found.team != "" && (found.team == team || !hasPlace && problems == nil) {
			chosen = found
			break
		}
		if hasPlace || found.team == "" {
			chosen = cmp.Or(chosen, found)
		}
	}
	if chosen.token == "" {
		return login{}, outage.Mark(cmp.Or(errors.Join(problems...), errors.New("there is no token for Vercel: set VERCEL_TOKEN, or "+loginHint)))
	}
	chosen.team = cmp.Or(team, chosen.team)
	chosen.project = cmp.Or(project, chosen.project, defaultProject)
	if err := chosen.validate(); err != nil {
		return login{}, outage.Mark(err)
	}
	return chosen, nil
}

func getenv(config provider.Config, name string) string {
	return strings.TrimSpace(cloud.Getenv(config, name))
}

// withScope applies the team and the project from the environment. Changing the team clears the project.
func withScope(config provider.Config, l login) login {
	if team := cmp.Or(getenv(config, "VERCEL_TEAM_ID"), getenv(config, "VERCEL_ORG_ID")); team != "" && team != l.team {
		l.team = team
		l.project = ""
	}
	l.project = cmp.Or(getenv(config, "VERCEL_PROJECT_ID"), l.project)
	return l
}

func fromVariables(config provider.Config) (login, error) {
	for _, name := range []string{"VERCEL_TOKEN", "VERCEL_AUTH_TOKEN"} {
		if token := getenv(config, name); token != "" {
			return withScope(config, login{token: token, source: name}), nil
		}
	}
	return login{}, nil
}

func fromSaved(config provider.Config) (login, error) {
	saved, err := cloud.ReadLogin(config)
	if err != nil {
		return login{}, fmt.Errorf("%w: %s", err, loginHint)
	}
	return withScope(config, login{token: saved["token"], source: cloud.LoginPath(config), team: saved["team"], project: saved["project"]}), nil
}

// fromOIDC reads a token that names its own team and project. Vercel checks the signature.
func fromOIDC(config provider.Config) (login, error) {
	const source = "VERCEL_OIDC_TOKEN"
	token := getenv(config, source)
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
		return login{}, errors.New(source + " is not an OIDC token: unset it, or " + loginHint)
	}
	if expired(claims.Expiry) {
		return login{}, errors.New(source + " has expired: get another with `vercel env pull`, or " + loginHint)
	}
	return login{token: token, source: source, team: claims.Team, project: claims.Project}, nil
}

// fromCLI never renews the token, since that would log the vercel CLI out.
func fromCLI(config provider.Config) (login, error) {
	home := getenv(config, "HOME")
	for _, data := range []string{getenv(config, "XDG_DATA_HOME"), filepath.Join(home, ".local/share"), filepath.Join(home, "Library/Application Support")} {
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
			return login{}, fmt.Errorf("%w: run `vercel login`, or %s", err, loginHint)
		}
		if auth.Token == "" {
			continue
		}
		if expired(auth.ExpiresAt) {
			return login{}, fmt.Errorf("the token in %s has expired: renew it with `vercel whoami`, or %s", source, loginHint)
		}
		return withScope(config, login{token: strings.TrimSpace(auth.Token), source: source, team: settings.CurrentTeam}), nil
	}
	return login{}, nil
}

func expired(seconds int64) bool { return seconds != 0 && time.Now().Unix() >= seconds }

func (*vercel) LoginFields() []provider.LoginField {
	return []provider.LoginField{
		{Name: "token", Prompt: "A token from https://vercel.com/account/tokens", Secret: true},
		{Name: "team", Prompt: "The team's id, such as team_a1b2; your default team if left out", Optional: true},
		{Name: "project", Prompt: "The project's id or name; " + defaultProject + " if left out", Optional: true},
	}
}

func (v *vercel) LoginSource() (string, error) {
	login, err := findLogin(v.driver.config)
	return login.source, err
}

func (v *vercel) Login(ctx context.Context, values map[string]string) error {
	if !tokenPattern().MatchString(values["token"]) {
		return errors.New("the token is empty, or has characters that a token cannot have")
	}
	a, err := v.driver.apiFor(login{token: values["token"], source: "this login", team: values["team"], project: cmp.Or(values["project"], defaultProject)})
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
	return cloud.SaveLogin(v.driver.config, map[string]string{"token": a.token, "team": a.team, "project": a.project})
}
