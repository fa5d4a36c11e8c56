package vercel

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/e2e/sim/vercelsim"
	"agentbox/provider/internal/cloud"
)

// withCLI leaves the user only the vercel command's login, and returns its path.
func (u *user) withCLI(auth string) string {
	u.env = map[string]string{"HOME": u.t.TempDir(), "VERCEL_API_URL": u.env["VERCEL_API_URL"]}
	dir := filepath.Join(u.env["HOME"], ".local/share/com.vercel.cli")
	want.OK(u.t, os.MkdirAll(dir, 0o700))
	want.OK(u.t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"currentTeam": "team_cli"}`), 0o600))
	want.OK(u.t, os.WriteFile(filepath.Join(dir, "auth.json"), []byte(auth), 0o600))
	return filepath.Join(dir, "auth.json")
}

func (u *user) uses(expected login) {
	u.t.Helper()
	got, err := findLogin(u.config)
	want.OK(u.t, err)
	want.Equal(u.t, got, expected)
}

func TestTheOrderOfLogins(t *testing.T) {
	u := newUserWithoutEngine(t)
	valid := u.env["VERCEL_TOKEN"]
	cli := login{"of-cli", u.withCLI("\ufeff{\r\n\"token\": \"of-cli\"\r\n}\r\n"), "team_cli", defaultProject}
	u.uses(cli)

	oidc := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"owner_id": "team_oidc", "project_id": "prj_oidc"}`)) + ".signature"
	u.env["VERCEL_OIDC_TOKEN"] = oidc
	u.uses(login{oidc, "VERCEL_OIDC_TOKEN", "team_oidc", "prj_oidc"})

	want.Says(t, u.provider().Login(t.Context(), map[string]string{"token": "wrong"}), "this login")
	want.OK(t, u.provider().Login(t.Context(), map[string]string{"token": valid}))
	u.uses(login{valid, cloud.LoginPath(u.config), vercelsim.Team, defaultProject})

	u.env["VERCEL_TOKEN"] = "given"
	u.env["VERCEL_ORG_ID"] = "team_given"
	u.uses(login{"given", "VERCEL_TOKEN", "team_given", defaultProject})
}

func TestABoxKeepsItsTeamsLogin(t *testing.T) {
	u := newUserWithoutEngine(t)
	source := u.withCLI(`{"token": "of-cli"}`)
	want.OK(t, cloud.SaveLogin(u.config, map[string]string{"token": "kept", "team": "team_kept"}))
	u.config.Place = "team_cli/prj_old"
	u.uses(login{"of-cli", source, "team_cli", "prj_old"})
}

func TestAnUnusableLoginNamesItsCause(t *testing.T) {
	u := newUserWithoutEngine(t)
	for cause, auth := range map[string]string{
		"there is no token": "{}",
		"vercel whoami":     `{"token": "old", "expiresAt": 1}`,
		"auth.json: line 2": "{\n\"token\": old}",
	} {
		u.withCLI(auth)
		_, err := findLogin(u.config)
		want.Says(t, err, cause, "agentbox vercel login")
	}
}
