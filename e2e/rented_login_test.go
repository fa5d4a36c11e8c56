//go:build full

package e2e

import (
	"os"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
)

var tokenVariables = map[string]string{"hetzner": "HCLOUD_TOKEN", "daytona": "DAYTONA_API_KEY", "vercel": "VERCEL_TOKEN"}

func TestRentedLogin(t *testing.T) {
	t.Parallel()
	onClouds(t, func(t *testing.T, w *rig.World, cloud sim.Cloud) {
		app := w.Project("app")
		variable := tokenVariables[w.Provider]
		token := w.Getenv(variable)
		login := "agentbox " + w.Provider + " login"
		if w.Provider == "vercel" {
			login += ` --team "$VERCEL_TEAM_ID" --project "$VERCEL_PROJECT_ID"`
		}
		expect(t, app.Sh(login+" --status"), variable)

		w.Setenv(variable, "")
		remedy := "agentbox " + w.Provider + " login"
		app.TrySh(login+" --status").Fails(1, remedy)
		app.TryAgentbox(w.Provider, "create", "-y").Fails(1, remedy)
		app.TrySh(login+" </dev/null").Fails(2, "no token was given")
		app.TrySh(login+" "+token).Fails(2, "standard input")
		app.TrySh("head -c 20000 /dev/zero | "+login).Fails(2, "which no token is")
		app.TrySh("echo "+strings.Repeat("x", len(token))+" | "+login).Fails(1, remedy)
		stored := w.Home.Join(".agentbox/providers/" + w.Provider + "/login.json")
		if _, err := os.Stat(stored); err == nil {
			t.Error("a token that does not work was kept")
		}

		w.Home.Write("token.txt", "\ufeff\r\n "+token+" \r\n\r\n")
		printed := app.Sh(login + " <~/token.txt 2>&1; " + login + " --status --json; agentbox doctor -p " + w.Provider)
		expect(t, printed, "The login works", "login.json")
		if strings.Contains(printed, token) {
			t.Errorf("the token was shown:\n%s", printed)
		}
		if info, err := os.Stat(stored); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the login is kept as %v: %v", info, err)
		}

		// A create with a bad token leaves no record that only a good one could remove.
		w.Setenv(variable, strings.Repeat("x", len(token)))
		app.TryAgentbox(w.Provider, "create", "-y").Fails(1, variable)
		if boxes := w.Boxes(); len(boxes) > 0 {
			t.Errorf("ls shows %v", boxes)
		}
		expectNoBill(t, cloud)
	})
}
